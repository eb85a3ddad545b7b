"""Writing a file or a folder whole or not at all."""

from __future__ import annotations

import contextlib
import hashlib
import os
import secrets
import shutil
import socket
from collections.abc import Iterator
from pathlib import Path


def _machine() -> str:
    """Twelve hex digits, shared only by processes that can see each other's IDs."""
    container = os.path.basename(os.path.realpath("/proc/self/ns/pid"))
    return hashlib.sha256(f"{socket.gethostname()} {container}".encode()).hexdigest()[:12]


def writer_has_ended(partial: Path) -> bool:
    """Whether a path from ``replacing`` was made on this machine, by a process that is gone."""
    digits = partial.name.split(".")[-2]
    if digits[:12] == _machine():
        try:
            os.kill(int(digits[12:20], 16), 0)  # no signal: it only asks
        except ProcessLookupError:
            return True
    return False


@contextlib.contextmanager
def replacing(target: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path that takes the place of ``target`` if the block ends without an error.

    Make a file or a folder there. It is named ``.NAME.<hex>.partial``, lies beside the target, and
    is removed on failure. A file reaches the disk before it is renamed. A folder can replace only
    an empty one.

    Args:
        target: the final path. Missing parents are made.

    Yields:
        The temporary path, at which nothing exists yet. An OSError about it names ``target``.
    """
    path = Path(target)
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = f"{_machine()}{os.getpid():08x}"
    partial = path.with_name(f".{path.name}.{writer}{secrets.token_hex(6)}.partial")
    try:
        yield partial
        if partial.is_file():
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename is not None and partial.name not in str(error.filename):
            raise  # about some other file, which the block was reading
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        if os.path.isdir(partial):
            shutil.rmtree(partial, ignore_errors=True)
        else:
            with contextlib.suppress(OSError):
                partial.unlink()
