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

    Every argument after ``layers`` is a keyword, and matches an option of the ``record`` command.
    A twin is shown images as they were shown in its fit, except for the options that you give.

    Args:
        model: a network, ``hmax.HMAX()``, or a model of your own that ``check_model`` accepts.
        source: a stimulus set; or images, as anything that ``stimuli.open_images`` takes or gives.
            A built-in set that was given no ``frame`` or ``centre`` is drawn on each layer's field.
        layers: the layers to record, as a name, a list of names or "all". The default is a
            network's ``main_layers``, HMAX's C2, or all the layers of another model.
        maps: whether to record each unit at every position of its map. By default only the centre
            unit is recorded. With ``maps``, all layers see one picture, centred in the frame.
        size: the side, in whole pixels, of the square that each stimulus is resized to. The square
            is centred on each layer's receptive field, and the rest of the frame is blank. By
            default an image fills the frame, and a set keeps the size at which it was drawn.
        relative_to: the name of a layer. ``size`` is then a share of the width of that layer's
            receptive field, such as 0.8. It needs ``size``, and works only for a network.
        offset: (right, up), the whole pixels by which each stimulus is moved. The default is
            (0, 0).
        aperture: "hard" or "soft", for a round window as wide as the stimulus. A soft window fades
            as a raised cosine over the outer quarter of its radius. A set that is drawn on each
            layer's field needs a ``size`` too.
        resize: how an image is brought to its size. The default, "crop", takes the central square
            and anti-aliases it. "antialias", "bilinear" and "lab" resize the whole image. "caffe"
            and "torchvision" resize it and take the centre, as those libraries do. It is refused
            for a set without a ``size``, and for images that are shown to HMAX.
        blank: the images' background, which is subtracted in place of the network's mean colour
            and so becomes 0. Give a grey level in 0..255, (red, green, blue), or a colour's name
            such as "black". It is refused for a stimulus set, whose background is 0 already.
        stack: what an array of images holds. "pixels" means RGB or grey in 0..255, and "input"
            means BGR with the mean colour already subtracted. Unsigned types, and values with a
            ``range``, are pixels without it.
        axes: the order of an array's axes, such as "HWN". N counts images, H rows, W columns and C
            channels. For a ``.mat`` file, use the order that MATLAB shows. It is needed only where
            the shape leaves doubt.
        range: the stored values of black and white, such as (0, 1), in an array or in image files.
        variable: the name of the array to read, in an HDF5 or ``.mat`` file that holds several.
        csv: has no effect here, and is refused for a stimulus set. To write ``responses.csv``, use
            ``Recording(model, images, csv=True).measure(out=folder)``.
        **options: the keywords above, from ``maps`` on. Any other keyword is refused. ``stack``,
            ``axes``, ``range`` and ``variable`` say how images are read, so they are refused for a
            stimulus set and for images that ``stimuli.open_images`` has already opened.

    Returns:
        What ``responses.nc`` holds. Each layer is a variable, such as ``conv2`` with the dimensions
        (stimulus, conv2_unit), and ``maps`` adds (conv2_row, conv2_col). The stimuli's labels are
        coordinates. A twin's ``neurons`` has the dimensions (stimulus, neuron).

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
