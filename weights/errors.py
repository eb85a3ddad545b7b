"""The errors of this package."""


class WeightsError(ValueError):
    """Weights that cannot be had or cannot be used. The message names the cause."""


class DownloadError(WeightsError):
    """A published file is not in the cache and could not be fetched."""
