"""``analysis.record``: the ``record`` command, for Python."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from stimuli import StimulusSet

from ..results.provenance import Provenance
from ..running import protocol
from ..running.arguments import Images, Layers
from ..running.protocol import Model
from ..running.twins import readout_of
from ..studies.responses import Responses, label_coordinates
from ..studies.sweep import Sweep, labels_of
from .job import Recording, check_maps, respond
from .options import RecordingOptions
from .placing import placed_sets, presentation_for
from .storage import NEURON, axes_of

if TYPE_CHECKING:
    import xarray as xr


class _SetRecording(Sweep):
    """A stimulus set is drawn in whole batches, so it needs none of the reading of images."""

    name = "responses"
    unit_axis: ClassVar[str | None] = None

    def __init__(self, model: Model, source: StimulusSet, layers: Layers, **options: Any) -> None:
        chosen = RecordingOptions.given(options)
        chosen.refuse([*chosen.keywords(), "csv"], "to a stimulus set")
        check_maps(model, chosen)
        super().__init__(model, layers)
        settings = {"maps": chosen.maps, **presentation_for(model, chosen).settings}
        self.provenance = Provenance.of(model, layers=self.layers, **settings)
        self._labels = labels_of(source)
        self._runs = placed_sets(model, self.layers, source, chosen, one_picture=chosen.maps)
        for number, (run, placed) in enumerate(self._runs):
            self.show(number, placed, run, measure=functools.partial(_by_layer, chosen.maps))

    def notes(self) -> dict[str, Any]:
        return {"labels": self._labels, "runs": [run for run, _ in self._runs]}

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        import xarray as xr

        result = xr.Dataset(coords=label_coordinates(responses.notes["labels"]))
        for number, run in enumerate(responses.notes["runs"]):
            for layer, *parts in zip(run, *responses.parts(number), strict=True):
                name, axes = axes_of(layer, parts[0].ndim - 1, responses.provenance.about)
                result[name] = ("stimulus", *axes), np.concatenate(parts)
        places = {axis: np.arange(length, dtype=np.int32) for axis, length in result.sizes.items()}
        return result.assign_coords(places | {"stimulus": np.arange(result.sizes["stimulus"])})


class _PlacedSetRecording(_SetRecording):
    """A set that can be drawn anywhere, and so on the field of each of a twin's neurons."""

    unit_axis = NEURON


def _by_layer(
    maps: bool, model: Model, layers: Sequence[str], source: StimulusSet, shown: range
) -> list[np.ndarray]:
    by_layer = respond(model, source[shown.start : shown.stop], layers, maps)
    protocol.check_finite(model, by_layer, shown)
    return [x.astype(np.result_type(x, np.float32), copy=False) for x in by_layer.values()]


def record(
    model: Model,
    source: StimulusSet | Images,
    layers: Layers = None,
    **options: Any,
) -> xr.Dataset:
    """Show stimuli to a model, and return its labelled responses. Nothing is written.

    Args:
        model: a network, ``hmax.HMAX()``, or any object that fits the protocol.
        source: a stimulus set; or images, as anything that ``stimuli.open_images`` takes or gives.
            A built-in set that was given no ``frame`` or ``centre`` is drawn on each layer's field.
        layers: by default, a network's ``main_layers``, HMAX's C2, or all of another model's.
        **options: those of the ``record`` command: ``maps``, ``size``, ``relative_to``, ``offset``,
            ``aperture`` and ``resize``; and for images ``blank``, ``stack``, ``axes``, ``range``
            and ``variable``.

    Returns:
        What ``responses.nc`` holds: for each layer a variable such as ``conv2``, of (stimulus,
        conv2_unit), with the stimuli's labels as coordinates. A twin's ``neurons`` is (stimulus,
        neuron), and it is shown images as its fit was, unless an option says otherwise.

    >>> import alexnet_np, stimuli
    >>> responses = record(alexnet_np.load("untrained"), stimuli.shape_set(31, [0, 4]), "conv2")
    >>> responses["conv2"].groupby("blur").mean().shape
    (2, 256)
    """
    if not isinstance(source, StimulusSet):
        return Recording(model, source, layers, **options).measure()
    kind = _PlacedSetRecording if source.redraw and not options.get("maps") else _SetRecording
    result = kind(model, source, layers, **options).measure()
    if (readout := readout_of(model)) and readout.name in result:
        result = result.assign_coords({NEURON: list(readout.names)})
    return result
