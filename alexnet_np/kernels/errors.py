"""The product's error class. It lies here so that both models can raise it."""


class InputError(ValueError):
    """Something that the caller gave cannot be used. The message names the cause."""
