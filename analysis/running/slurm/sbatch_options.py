"""Telling sbatch's options from `submit`'s own and from the job's. It imports nothing heavy."""

from __future__ import annotations

import collections
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from alexnet_np.kernels.errors import InputError

# From sbatch(1) of 22.05, with the later --extra, lest it be read as short for --extra-node-info.
# Any other, from a later SLURM or a site's plugin, passes through by its name.
_VALUED = """
    account acctg-freq array batch bb bbf begin chdir cluster-constraint clusters comment constraint
    container core-spec cores-per-socket cpu-freq cpus-per-gpu cpus-per-task deadline delay-boot
    dependency distribution error exclude export export-file extra extra-node-info gid gpu-bind
    gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task gres gres-flags hint input job-name
    kill-on-invalid-dep licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu
    mincpus network nodefile nodelist nodes ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node
    ntasks-per-socket open-mode output partition power prefer priority profile qos reservation
    signal sockets-per-node switches thread-spec threads-per-core time time-min tmp uid
    wait-all-nodes wckey wrap
"""
_FLAGS = """
    contiguous help hold ignore-pbs no-requeue overcommit oversubscribe parsable quiet reboot
    spread-job test-only usage use-min-nodes verbose version wait
"""
_EITHER = "exclusive get-user-env nice no-kill propagate requeue"  # the last from 25.11
#: Whether each of sbatch's options takes a value. None where it may.
TAKES_VALUE: dict[str, bool | None] = {
    **dict.fromkeys(_VALUED.split(), True),
    **dict.fromkeys(_FLAGS.split(), False),
    **dict.fromkeys(_EITHER.split(), None),
}
LETTERS = {
    "A": "account", "a": "array", "B": "extra-node-info", "b": "begin", "C": "constraint",
    "c": "cpus-per-task", "D": "chdir", "d": "dependency", "e": "error", "F": "nodefile",
    "G": "gpus", "H": "hold", "h": "help", "i": "input", "J": "job-name", "k": "no-kill",
    "L": "licenses", "M": "clusters", "m": "distribution", "N": "nodes", "n": "ntasks",
    "O": "overcommit", "o": "output", "p": "partition", "Q": "quiet", "q": "qos",
    "S": "core-spec", "s": "oversubscribe", "t": "time", "V": "version", "v": "verbose",
    "W": "wait", "w": "nodelist", "x": "exclude",
}  # fmt: skip
_SYNONYMS = {"cluster": "clusters", "tasks-per-node": "ntasks-per-node"}
_REFUSED = {
    "array": "submit makes the array, so use --shards and --at-once",
    "wrap": "submit writes the script, which --dry-run prints",
    "chdir": "submit knows its jobs by their working folder, so use --out to place the results",
    "uid": "submit would not find another user's jobs in the queue",
    "parsable": "submit reads sbatch's answer itself",
    "usage": "it would submit nothing",
    "version": "it would submit nothing",
}


class Words(NamedTuple):
    """The words after `submit`. Each option in the first two is ``--name`` or ``--name=value``."""

    submit: list[str]
    sbatch: list[str]
    job: list[str]


def split(words: Sequence[str], jobs: Collection[str], submits: Mapping[str, bool]) -> Words:
    """Sort the words after `submit`, reading sbatch's options as sbatch does.

    Args:
        words: all that follows `submit` on the command line.
        jobs: the names of the commands that can be submitted.
        submits: the names of submit's own options, without dashes, and whether each takes a value.
            One that sbatch has too, such as ``partition``, is submit's in any of its spellings.

    Returns:
        Submit's options, sbatch's, and the job's name with all that follows it. The last is empty
        if the words end before a job is named.

    Raises:
        InputError: for a word that cannot be placed, or an option that sbatch must not get.

    >>> split("--shards 4 -Hpcpu -J scan scan photos".split(), ["scan"], {"shards": True})[1:]
    (['--hold', '--partition=cpu', '--job-name=scan'], ['scan', 'photos'])
    """
    takes_value = {**TAKES_VALUE, **submits}
    left = collections.deque(words)
    ours: list[str] = []
    theirs: list[str] = []
    hint = ""
    while left and left[0] not in jobs:
        word = left.popleft()
        if word == "--":
            continue
        if word == "-" or not word.startswith("-"):
            raise InputError(f"expected an option or one of {', '.join(jobs)}, got {word!r}{hint}")
        hint = ""
        for name, value in [_long(word, submits)] if word.startswith("--") else _short(word):
            takes = takes_value.get(name)
            if takes is False and value is not None:
                raise InputError(f"--{name} takes no value, got {word!r}")
            if takes and value is None:
                # sbatch would swallow the option, and `--comment --dry-run` would submit.
                if not left or (left[0][:2] == "--" and name_of(left[0]) in takes_value):
                    raise InputError(f"--{name} needs a value")
                value = left.popleft()
                hint = f" (after {value!r}, which is the value of --{name})"
            elif takes is None and value is None and left and _is_value(left[0], jobs):
                value = left.popleft()
                hint = f" (after {value!r}, which was taken for the value of --{name})"
            option = f"--{name}" if value is None else f"--{name}={value}"
            (ours if name in submits else theirs).append(option)
    check(theirs)
    return Words(ours, theirs, list(left))


def check(options: Sequence[str]) -> None:
    """Refuse any of these options, in long form, under which a job could be lost or doubled."""
    for name in map(name_of, options):
        if name in _REFUSED:
            raise InputError(f"cannot pass --{name} to sbatch: {_REFUSED[name]}")


def name_of(option: str) -> str:
    """The name in ``--name`` or ``--name=value``."""
    return option.removeprefix("--").partition("=")[0]


def _long(word: str, submit_names: Collection[str]) -> tuple[str, str | None]:
    name, equals, value = word[2:].partition("=")
    name = _SYNONYMS.get(name, name)
    if name not in submit_names and name not in TAKES_VALUE:
        meant = [known for known in TAKES_VALUE if known.startswith(name)]
        if len(meant) > 1:
            raise InputError(f"--{name} is ambiguous: it could be --{', --'.join(sorted(meant))}")
        name = meant[0] if meant else name
    return name, value if equals else None


def _short(word: str) -> list[tuple[str, str | None]]:
    """The options in a word such as ``-vN2``. The first that can take a value takes the rest."""
    options: list[tuple[str, str | None]] = []
    for end, letter in enumerate(word[1:], 2):
        if letter not in LETTERS:
            raise InputError(f"sbatch has no option -{letter}, in {word!r}")
        name = LETTERS[letter]
        if TAKES_VALUE[name] is not False:
            return [*options, (name, word[end:] or None)]
        options.append((name, None))
    return options


def _is_value(word: str, jobs: Collection[str]) -> bool:
    """Whether a word is an option's value. Only values precede the job's name, as in `--nice 5`."""
    return word not in jobs and (not word.startswith("-") or bool(re.fullmatch(r"-\d+", word)))
