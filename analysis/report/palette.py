"""The colours of figures and of the atlas."""

INK, FAINT = "#1a1a1a", "#b5b5b5"
RED, GREEN, BLUE, ORANGE = "#c8281e", "#1f8a4c", "#1f5fa8", "#e08a00"
#: The level of what lies beyond an image, and of 0 in a signed picture.
GREY = 128
