"""Scheduling the stages: which images go through which layers, and in which buffers.

A wave of images goes through one stage at a time. Fully connected layers want more images than a
wave has, so they wait for a slab of several. Only maps that outlive their stage are held, for the
wave or for the slab, and a buffer is used again once its last reader has run.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Collection, Mapping

import numpy as np

from . import remembering
from .feed import Feed
from .geometry import Window
from .kernels import threads
from .kernels.calls import Calls
from .kernels.errors import InputError
from .operations import Operation
from .operations.base import Maps
from .plan import Plan
from .stages import Buffers, Pass, Reader, Stage, stage_starts

#: The most that the maps of one image may take.
MOST_BYTES = 4 * 10**9
_HELD_BYTES = 52 << 20  # of the largest map that is held, for each thread
_SLAB_IMAGES = 512  # for each thread
_WAVE_IMAGES = 16  # or two parts, for a thread; they find a stage's filters still in the cache
_THREAD_BYTES = 256 << 20  # an image that needs more goes alone, and the kernels share it out


class Schedule:
    """How to run a plan. The maps of the layers in ``kept`` last until the end of a slab.

    If it ``remembers``, the lower layers compute only what differs from the images before.
    """

    def __init__(
        self, plan: Plan, kept: Collection[Operation] = (), remembers: bool = False
    ) -> None:
        self.plan, chain = plan, plan.chain
        # For each layer that holds values, the place in the chain of the last one to use them.
        last_use = {x.holder: i for i, layer in enumerate(chain) for x in (layer, *layer.sources)}
        last_use |= {layer.holder: len(chain) for layer in kept}
        runs, cuts = remembering.runs(plan) if remembers else [], {*stage_starts(plan, last_use)}
        for run in runs:
            cuts = cuts - {*run} | {run.start, run.stop}
        starts = sorted(cuts - {len(chain)})
        stage_at = np.searchsorted([*starts, len(chain)], range(len(chain) + 1), "right").tolist()
        in_waves = sum(1 for _ in itertools.takewhile(lambda i: chain[i].has_map, starts))
        lives = {x: (i, last_use[x]) for i, x in enumerate(chain) if x.holder is x}
        in_stages = {x: (stage_at[born], stage_at[dies]) for x, (born, dies) in lives.items()}
        held = {layer: life for layer, life in in_stages.items() if life[0] < life[1]}
        self._wave = Buffers(plan, {x: life for x, life in held.items() if life[1] <= in_waves})
        self._slab = Buffers(plan, {x: life for x, life in held.items() if life[1] > in_waves})
        stages: list[Stage] = []
        for start, stop in itertools.pairwise([*starts, len(chain)]):
            members = chain[start:stop]
            if range(start, stop) in runs:
                stages.append(remembering.RememberingStage(plan, members))
                continue
            passing = {x: lives[x] for x in members if x in lives and x not in held}
            stages.append(Stage(plan, members, Buffers(plan, passing)))
        self._wave_stages, self._slab_stages = stages[:in_waves], stages[in_waves:]
        self._image_readers = sum(stage.reads_images for stage in stages)
        #: The most that the buffers of one image take at once.
        self.image_bytes = (
            self._wave.bytes + self._slab.bytes + max(stage.passing.bytes for stage in stages)
        )
        if self.image_bytes > MOST_BYTES:
            height, width = plan.image.size
            raise InputError(
                f"expected an image whose maps fit in {MOST_BYTES / 1e9:.0f} GB, but those of"
                f" {height} x {width} pixels take {self.image_bytes / 1e9:.1f} GB"
            )

    @functools.cached_property
    def for_alike_images(self) -> Schedule:
        """The schedule that gives the same bits faster, if the images share a background."""
        return Schedule(self.plan, remembers=True)

    def _most_images(self, buffers: Buffers, each: int, count: int) -> int:
        """The most images at a time, for ``count`` threads that would each like ``each`` images."""
        if self.image_bytes > _THREAD_BYTES:
            return 1
        largest = 4 * max(buffers.floats, default=1)
        return max(1, min(_HELD_BYTES * count // largest, each * count))

    def slab_size(self, count: int) -> int:
        """The most images at a time, on ``count`` threads."""
        return self._most_images(self._slab, _SLAB_IMAGES, count)

    def _wave_size(self, count: int) -> int:
        part = max((stage.most for stage in self._wave_stages), default=_SLAB_IMAGES)
        # Threads that share a wave wait for each other at every stage, so they take larger ones.
        images = _WAVE_IMAGES if count == 1 else 2 * _WAVE_IMAGES
        return self._most_images(self._wave, max(images, 2 * part), count)

    def bytes_needed(self, images: int) -> int:
        """The buffers with which one thread runs a batch of this size."""
        slab = min(images, self.slab_size(1))
        wave = min(slab, self._wave_size(1))
        stages = *self._wave_stages, *self._slab_stages
        passing = max(min(slab, stage.most) * stage.passing.bytes for stage in stages)
        return slab * self._slab.bytes + wave * self._wave.bytes + passing

    def run(
        self, batch: np.ndarray | Feed, readers: Mapping[str, Reader],
        given: Mapping[str, np.ndarray] | None = None,
    ) -> None:  # fmt: skip
        """Show ``readers`` their layers' maps for a batch of whole images (N, 3 or 1, H, W).

        ``given`` has the batch's maps of the layers that the chain reads and does not include.
        """
        whole, schedule = Window(*map(range, batch.shape[2:])), self
        if not isinstance(batch, Feed) and remembering.share_a_background(batch, self.plan.image):
            schedule = self if given else self.for_alike_images
        every = Pass(batch, whole, dict(given or {}), 0, readers, Calls())
        for slab in _even(len(batch), schedule.slab_size(threads.available())):
            schedule._run_slab(every.cut(slab))

    def run_slab(self, images: Maps) -> dict[str, np.ndarray]:
        """Run a slab, and return its buffers by layer. Only ``kept`` layers still hold values."""
        slab = Pass(images.values, images.window, {}, 0, {}, Calls())
        self._run_slab(slab)
        return slab.held

    def _run_slab(self, slab: Pass) -> None:
        count = threads.available()
        slab.held.update(self._slab.arrays("slab", len(slab.images), count))
        for part in _even(len(slab.images), self._wave_size(count)):
            wave = slab.cut(part)
            wave.held.update(self._wave.arrays("wave", len(wave.images), count))
            if isinstance(wave.images, Feed) and self._image_readers > 1:
                slab.calls.run()
                wave = wave._replace(images=wave.images.made())  # each image is made only once
            for stage in self._wave_stages:
                stage.run(wave)
        for stage in self._slab_stages:
            stage.run(slab)
        slab.calls.run()


def _even(images: int, most: int) -> list[slice]:
    return threads.split(images, math.ceil(images / most))
