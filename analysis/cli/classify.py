"""The ``classify`` command."""

from __future__ import annotations

import functools
import logging

import numpy as np

from alexnet_np.kernels import allocation, threads
from alexnet_np.kernels.errors import InputError
from alexnet_np.kernels.memory import scratch
from alexnet_np.preprocessing import to_input

from ..report.classes import class_names
from ..results.files import printable
from ..running.arguments import chosen_images
from ..running.context import load_network
from ..running.images import read
from .options import ClassifyOptions


def run(options: ClassifyOptions) -> None:
    images, net = chosen_images(options.sources, options), load_network(options)
    layer = net.main_layers[-1]
    if net.has_map(layer):
        raise InputError(f"{net.model.name} ends at {net.layers[-1]}, so it has no classes")
    allocation.fit(functools.partial(net.memory_needed, layer))
    names = class_names(options.labels, net.model.intact.sha256, net.units[layer])
    mean, resize = net.model.mean, options.resize or net.model.resize
    for note in net.model.notes:
        logging.getLogger("alexnet_np").warning(note)

    def scores(part: slice) -> np.ndarray:
        indices = range(len(images))[part]
        batch = scratch("stimuli", (len(indices), 3, net.input_size, net.input_size))
        for row, index in zip(batch, indices, strict=True):
            to_input(read(images, index, mean[::-1])[0], resize, row, mean=mean)
        return net.forward(batch, layer)[layer]

    parts = threads.chunks(len(images), 48)
    # A lone part stays in this thread, so that the kernels can share out its work.
    scored = map(scores, parts) if len(parts) == 1 else threads.stream(scores, parts)
    tag = " (UNTRAINED weights)" if net.model.name.startswith("untrained") else ""
    for name, row in zip(images.names, (row for rows in scored for row in rows), strict=True):
        odds = np.exp(row.astype(np.float64) - row.max())
        print(printable(name) + tag)
        for index in np.argsort(-row, kind="stable")[:5]:
            label = f"  {names[index]}" if names else ""
            print(f"  {odds[index] / odds.sum():.4f}  {index:>4}{label}")
