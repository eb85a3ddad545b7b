"""Networks as plain data: published, read from a file, or seeded and untrained."""

from .control import control_of, untrained
from .download import FILES, cache_folder
from .errors import DownloadError, UnsupportedLayerError, WeightsError
from .graph import BUILT_IN, Graph
from .layers import (
    LRN,
    AveragePool,
    BlurPool,
    Convolution,
    GlobalAveragePool,
    InnerProduct,
    Layer,
    MaxPool,
    Readout,
    ReLU,
    Softmax,
    Sum,
)
from .lesions import lesion
from .preprocessing import Preprocessing
from .published import (
    FETCHABLE,
    NETWORKS,
    TRAINED_CAFFENET,
    class_names,
    class_names_for,
    fetch,
    fetch_with_hash,
    is_trained_caffenet,
)
from .sources import load, read_caffemodel
from .terms import Term
from .twin_file import twin_bytes
from .twins import twin

__all__ = [
    "BUILT_IN", "FETCHABLE", "FILES", "LRN", "NETWORKS", "TRAINED_CAFFENET", "AveragePool",
    "BlurPool", "Convolution", "DownloadError", "GlobalAveragePool", "Graph", "InnerProduct",
    "Layer", "MaxPool", "Preprocessing", "ReLU", "Readout", "Softmax", "Sum", "Term",
    "UnsupportedLayerError", "WeightsError", "cache_folder", "class_names", "class_names_for",
    "control_of", "fetch", "fetch_with_hash", "is_trained_caffenet", "lesion", "load",
    "read_caffemodel", "twin", "twin_bytes", "untrained",
]  # fmt: skip
