"""What surrounds every command: threads, logging, and how errors are shown."""

from __future__ import annotations

import importlib
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence

import alexnet_np

_BLAS_VARIABLES = "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status.

    Bad input, and a fault of the system such as a full disk, get one line. Any other error is a bug
    of ours, and is left to show its traceback.

    Args:
        argv: the words after ``alexnet-np``; by default this process's own.
    """
    if "numpy" not in sys.modules:  # our own threads fill the cores, so BLAS starts none
        os.environ.update(dict.fromkeys(_BLAS_VARIABLES, "1"))
    from .parser import parse

    call = parse(sys.argv[1:] if argv is None else argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it frets about a read-only home
    warnings.filterwarnings("ignore", module="PIL")  # what matters in a file, we report ourselves
    try:
        counts = (getattr(options, "threads", None) for options in call.arguments)
        alexnet_np.set_threads(next(filter(None, counts), None))
        module, _, function = call.module.partition(".")
        command = getattr(importlib.import_module(f"{__package__}.{module}"), function or "run")
        command(*call.arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt as stop:
        print(f"alexnet-np: {str(stop) or 'stopped'}", file=sys.stderr)
        return 128 + getattr(stop, "number", signal.SIGINT)
    except MemoryError:
        print("alexnet-np: out of memory", file=sys.stderr)
        return 1
    except (OSError, *alexnet_np.ERRORS) as error:
        print(f"alexnet-np: {error}", file=sys.stderr)
        return 1
    return 0
