"""What this package raises when it refuses its input."""


class StimulusError(ValueError):
    """Stimuli that cannot be made or read as they were asked for. The message names the cause."""


class ImageError(StimulusError):
    """An image, or a set of images, that cannot be used."""
