"""Where a stimulus goes. Each layer's place depends on that layer alone."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from alexnet_np.preprocessing import present
from hmax import HMAX
from stimuli import Presentation, StimulusError, StimulusSet
from stimuli.images import Picture
from stimuli.sets import centre_in

from ..running.placement import by_centre, centre_field
from ..running.protocol import Model
from ..running.twins import fitted_presentation
from .options import PlacementOptions, RecordingOptions


class View(NamedTuple):
    """Some layers, the pixel on which their stimuli are centred, and how they are shown those."""

    layers: list[str]
    centre: int
    presentation: Presentation


def as_fitted(model: Model, options: dict[str, Any]) -> RecordingOptions:
    """A recording's options. Those that were not given are, for a twin, as in its fit."""
    chosen, usual = RecordingOptions.given(options), RecordingOptions()
    fitted = fitted_presentation(model)
    unset = [name for name in fitted if np.array_equal(getattr(chosen, name), getattr(usual, name))]
    return dataclasses.replace(chosen, **{name: fitted[name] for name in unset})


def presentation_for(model: Model, options: PlacementOptions) -> Presentation:
    """The options in pixels, with the offset counted from the middle of the frame."""
    size = options.size
    if not isinstance(model, Network):
        options.refuse(["relative_to"], f"to {type(model).__name__}: give --size in pixels")
    elif options.relative_to:
        if size is None or not 0 < size < 100:
            raise InputError("--relative-to needs --size as a share of the field, such as 0.8")
        size = max(1, round(size * len(centre_field(model, options.relative_to))))
    is_own_mean = options.blank == "mean" and isinstance(model, Network)
    blank = None if is_own_mean else options.blank
    return Presentation(blank, size, options.offset, options.aperture)


def views(
    model: Model, layers: Sequence[str], options: PlacementOptions, one_picture: bool
) -> list[View]:
    """A sized stimulus lies on each layer's field, unless all layers are to see ``one_picture``."""
    asked, middle = presentation_for(model, options), centre_in(model.input_size)
    if one_picture or not asked.size:
        return [View(list(layers), middle, asked)]
    placed, (right, up) = [], asked.offset
    for centre, run in by_centre(model, layers):
        shift = centre - middle
        moved = dataclasses.replace(asked, offset=(right + shift, up - shift))
        if shift:
            _check_room(moved, model.input_size, run[0], centre)
        placed.append(View(run, centre, moved))
    return placed


def _check_room(presentation: Presentation, frame: int, layer: str, centre: int) -> None:
    try:
        presentation.corner([presentation.size or frame] * 2, [frame] * 2)
    except StimulusError as error:
        raise InputError(f"the field of {layer} is centred on pixel {centre}, so {error}") from None


def view_settings(model: Model, options: PlacementOptions, placed: list[View]) -> dict[str, Any]:
    """Settings that describe the pictures. With one view, its ``offset`` is from the middle."""
    if len(placed) == 1:
        return placed[0].presentation.settings
    centres = {layer: view.centre for view in placed for layer in view.layers}
    return presentation_for(model, options).settings | {"centres": centres}


def placed_sets(
    model: Model,
    layers: Sequence[str],
    stimuli: StimulusSet,
    options: PlacementOptions,
    one_picture: bool,
) -> list[tuple[list[str], StimulusSet]]:
    """Runs of layers, each with the set as it sees it. For HMAX, the set keeps its own frame."""
    options.refuse(["blank"], "to a stimulus set, whose blank is 0")
    frame = None if isinstance(model, HMAX) else model.input_size
    placed = views(model, layers, options, one_picture)
    shown = functools.partial(_presented, resize=options.resize or "crop")
    if options.size:
        return [(view.layers, shown(stimuli, view.presentation, frame)) for view in placed]
    options.refuse(["resize"], "to a stimulus set without a size")
    (view,) = placed
    if stimuli.redraw is None or frame is None:
        return [(view.layers, shown(stimuli, view.presentation, None))]
    options.refuse(["aperture"], "to a set that is drawn on each field: give it a size")
    runs = [(view.centre, view.layers)] if one_picture else by_centre(model, layers)
    return [
        (run, shown(stimuli.redraw(frame=frame, centre=centre), view.presentation, None))
        for centre, run in runs
    ]


def _presented(
    stimuli: StimulusSet, presentation: Presentation, frame: int | None, resize: str
) -> StimulusSet:
    """A set that is sized, moved and windowed as files are; in its own frame, if none is given."""

    def draw(indices: np.ndarray) -> np.ndarray:
        batch = np.asarray(stimuli.draw(indices), np.float32)
        if not presentation.size:
            return presentation.place(batch, np.empty_like(batch))
        shape = (frame, frame) if frame else batch.shape[-2:]
        out = np.empty((len(batch), 3, *shape), np.float32)
        for bgr, row in zip(batch, out, strict=True):
            rgb = np.broadcast_to(bgr, (3, *bgr.shape[-2:]))[::-1].transpose(1, 2, 0)
            present(Picture(np.ascontiguousarray(rgb), is_input=True), presentation, resize, row)
        return out if batch.ndim == 4 and batch.shape[1] == 3 else out[:, 0]

    return StimulusSet(stimuli.labels, draw if presentation.places else stimuli.draw)
