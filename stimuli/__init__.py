"""Pictures with labels, generated or read from files. Nothing here knows a model."""

from .bars import bar_set
from .displays import figure_ground_displays, random_tiles, read_silhouettes
from .errors import ImageError, StimulusError
from .export import export
from .gratings import grating_set
from .images import read_image
from .leaves import dead_leaves
from .opening import open_images, reopen
from .paperclips import paperclip_set
from .pasupathy import BLURS, shape_set, shapes
from .presentation import Presentation
from .sets import StimulusSet, placeable
from .silhouettes import silhouette_set
from .sources import ImageSet
from .textures import boundary_set

__all__ = [
    "BLURS", "ImageError", "ImageSet", "Presentation", "StimulusError", "StimulusSet", "bar_set",
    "boundary_set", "dead_leaves", "export", "figure_ground_displays", "grating_set", "open_images",
    "paperclip_set", "placeable", "random_tiles", "read_image", "read_silhouettes", "reopen",
    "shape_set", "shapes", "silhouette_set",
]  # fmt: skip
