"""Recording the gratings on conv1 to conv5, drawing included, as the bars are in ``fields``."""

import functools

import numpy as np

import alexnet_np
from analysis.gratings import GratingStudy
from tests.support import Showing

from .fields import LAYERS, OnFields, by_labels


def grating_drawer(pixels, middle):
    """The discs and the latest sinusoids are kept, so most stimuli are one multiplication."""
    x = np.arange(len(pixels)) - middle

    @functools.cache
    def disc(diameter, contrast):
        return np.float32(100 * contrast * (np.hypot(x, x[:, None]) <= diameter / 2 + 1e-6))

    @functools.lru_cache(maxsize=64)
    def sinusoid(frequency, orientation, phase):
        cycles = frequency * np.exp(1j * np.radians(orientation))
        by_row = np.exp(1j * (-2 * np.pi * cycles.real * x - np.radians(phase)))
        by_column = np.exp(-2j * np.pi * cycles.imag * x)
        return np.outer(by_row.astype("F"), by_column.astype("F")).real.copy()

    def draw(out, **labels):
        columns = (values.tolist() for values in labels.values())
        for image, f, angle, diameter, contrast, phase in zip(out, *columns, strict=True):
            np.multiply(sinusoid(f, angle, phase), disc(diameter, contrast), out=image)

    return by_labels(draw)


def gratings(net, layers):
    return [Showing.of(x) for x in GratingStudy(net, layers).blocks if x.name[1] != "blank"]


def rows(work):
    net = alexnet_np.load(work / "net.caffemodel")
    job = "gratings on conv1 to conv5, every 19th block"
    OnFields(net, LAYERS, 32).row(job, gratings(net, LAYERS)[::19], grating_drawer)
