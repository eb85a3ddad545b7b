"""The reasons for which a folder of results turns a command away."""

from pathlib import Path

from alexnet_np.kernels.errors import InputError


class Refusal(InputError):
    """A command stops, because going on would mix up or destroy results."""


class Damaged(Refusal):
    """A file is not as we wrote it."""


class Edited(Damaged):
    """Another program has written to a result."""


def refusal(cause: str) -> Refusal:
    """A refusal that ``--overwrite`` would lift."""
    return Refusal(f"{cause}: choose another --out, or pass --overwrite")


def replaced_meanwhile(path: Path) -> Refusal:
    return Refusal(f"{path} was replaced meanwhile: run this command again")
