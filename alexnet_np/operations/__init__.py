"""Each kind of layer in one class: what it accepts, its geometry, its forward and its backward."""

import weights

from .base import Image, Operation
from .connected import FullyConnected, Softmax
from .convolution import Convolution, FirstConvolution
from .lesion import lesioned
from .pointwise import LRN, ReLU, StoredReLU, Sum
from .pooling import AveragePool, BlurPool, GlobalAveragePool, MaxPool
from .readout import Readout

__all__ = ["Image", "Operation", "operation"]

_KINDS: dict[type, type[Operation]] = {
    weights.Convolution: Convolution,
    weights.InnerProduct: FullyConnected,
    weights.MaxPool: MaxPool,
    weights.AveragePool: AveragePool,
    weights.BlurPool: BlurPool,
    weights.GlobalAveragePool: GlobalAveragePool,
    weights.Sum: Sum,
    weights.LRN: LRN,
    weights.ReLU: ReLU,
    weights.Softmax: Softmax,
    weights.Readout: Readout,
}


def operation(layer: weights.Layer, sources: tuple[Operation, ...]) -> Operation:
    """The operation that runs ``layer`` on the maps of ``sources``."""
    kind = next(_KINDS[kind] for kind in type(layer).__mro__ if kind in _KINDS)
    if kind is Convolution and isinstance(sources[0], Image):
        kind = FirstConvolution
    if layer.held:
        intact: type = StoredReLU if kind is ReLU else kind
        kind = lesioned(intact)
    return kind(layer, sources)
