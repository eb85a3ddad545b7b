"""The errors of this package."""

from collections.abc import Mapping


class WeightsError(ValueError):
    """Weights that cannot be had or cannot be used. The message names the cause."""


class DownloadError(WeightsError):
    """A published file is not in the cache and could not be fetched."""


class UnsupportedLayerError(WeightsError):
    """A network has a layer that is not implemented.

    Args:
        message: which layer, and why.

    Attributes:
        usable: the layers below it, in order. ``load(..., up_to=usable[-1])`` gives them all.
        aliases: other names for those layers, as in ``Graph.aliases``.
    """

    def __init__(
        self, message: str, usable: tuple[str, ...] = (), aliases: Mapping[str, str] = {}
    ) -> None:
        super().__init__(message)
        self.usable, self.aliases = usable, dict(aliases)


#: The end of a message that refuses a network for what it computes.
WRAP_IT = "Any PyTorch model runs in a wrapper: see docs/extending.md#a-pytorch-model"
