"""Bars, gratings and blurred shapes on one deep layer, as ``fields`` has them for CaffeNet."""

import alexnet_np
from analysis.blur import BlurStudy
from tests.support import Showing

from .. import architectures
from ..rows import on_avx2
from ..workloads import sized
from .fields import OnFields, bar_drawer, bars
from .gratings import grating_drawer, gratings


def shape_drawer(pixels, middle):
    """The peer gets our drawing of the shapes, which is faster than SciPy's."""
    field = slice(pixels.start, pixels.stop)

    def draw(out, shapes, part):
        out[...] = shapes[part][:, field, field]

    return draw


def rows(work):
    for name, layer in ("resnet18", "res4b"), ("vgg16", "conv4_3"):
        net = alexnet_np.Network(architectures.load(name))
        peer = OnFields(net, [layer], 8)
        shapes = [Showing.of(block) for block in BlurStudy(net, [layer]).blocks]
        for what, blocks, drawer in (
            ("bars", bars(net, [layer])[10::22], bar_drawer),
            ("gratings", gratings(net, [layer])[18::36], grating_drawer),
            ("blurred shapes", shapes[1::4], shape_drawer),
        ):
            job = f"a sample of the {what} on {layer} of {net.model.name}"
            peer.row(job, blocks[: sized(None, 1)], drawer, on_avx2(3), turns=1)
