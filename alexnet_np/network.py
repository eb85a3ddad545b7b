"""The network as an experimenter sees it: show it images, and read its units."""

from __future__ import annotations

import itertools
import numbers
import operator
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

import weights
from weights.naming import explain_missing, layer_name

from . import architecture, backward, footprint, geometry
from .baseline import Baseline
from .engine import Schedule
from .extremes import Extremes, find_extremes
from .feed import Feed
from .kernels.arguments import as_array, as_list, layer_names
from .kernels.errors import InputError
from .operations import Operation
from .operations.base import Rule
from .plan import Plan, spans
from .stages import copying

if TYPE_CHECKING:
    from stimuli.images import ImageLike
    from stimuli.presentation import Presentation
    from weights.units import Units

Planned = TypeVar("Planned")
Layers = str | Iterable[str] | None
#: The most pixels in one input. CaffeNet's maps then take about 0.7 GB. A wide network
#: meets ``engine.MOST_BYTES`` first.
MOST_PIXELS = 4096 * 4096


def load(
    source: str | os.PathLike[str] = "caffenet",
    preprocessing: str | None = None,
    up_to: str | None = None,
) -> Network:
    """Load a network, ready to be shown stimuli.

    Args:
        source: "caffenet", the network of Entezari & Bair; "alexnet", Caffe's other AlexNet;
            torchvision's "resnet18", "resnet50" or "vgg16"; "untrained", a control with seeded
            random weights; or the path of a ``.caffemodel``, ``.safetensors`` or ``.onnx``. The
            published ones are downloaded on first use.
        preprocessing: what the network expects of its input, for a file that does not say. See
            ``weights.load``.
        up_to: the last layer to load; by default all are loaded.

    Returns:
        The network. Its layers are compiled and packed when they are first used.

    Raises:
        weights.WeightsError: if the weights cannot be had, or cannot be run.

    >>> load("untrained").main_layers
    ('conv1', 'conv2', 'conv3', 'conv4', 'conv5', 'fc6', 'fc7', 'fc8')
    """
    options: dict[str, Any] = {"preprocessing": preprocessing, "up_to": up_to}
    given = {name: value for name, value in options.items() if value is not None}
    return Network(weights.load(source, **given))


class Network:
    """A graph of layers, such as Caffe's AlexNet (Krizhevsky et al., NIPS 2012), VGG or a ResNet.

    A batch is (N, 3, H, W), or (N, H, W) or (N, 1, H, W) for grey: floats in the network's input
    space, which is BGR in 0..255 less the mean colour. A bare (3, H, W) could be either, and is
    refused. An image's result is the same, bit for bit, in any batch and on any number of threads.

    A layer may be given by its name, or by one of ``model.aliases``, such as PyTorch's "layer3.0".
    A dict of responses has the names that were asked for.

    The methods raise ``InputError`` for what they cannot use, such as NaN in a pixel that the
    answer depends on, and if a response overflows.

    Args:
        model: the layers and their parameters, from ``weights.load`` or rebuilt from another
            network's ``model``.

    Attributes:
        units: the number of units (channels) in each layer.
        layers: the names of all layers, in order.
        main_layers: those with weights, except that a residual block counts only by its sum. They
            give signed values, before rectification. A twin has only its readout.
        input_size: the side of the images that the network was trained on.
    """

    def __init__(self, model: weights.Graph) -> None:
        if not isinstance(model, weights.Graph):
            raise InputError(
                f"expected a weights.Graph, got {type(model).__name__}: for a name or a path, use"
                " alexnet_np.load"
            )
        self._model = model
        self._graph = architecture.operations(model)
        self.units = {name: operation.units for name, operation in self._graph.items()}
        self._aliases = model.aliases
        self.layers = tuple(self.units)
        self.main_layers = architecture.main_layers(self._graph)
        self.input_size = model.input_size
        self._plans: dict[tuple[object, ...], Any] = {}

    def __repr__(self) -> str:
        return f"<Network {self.model.name}: {self.layers[0]} to {self.layers[-1]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model,)  # without the packed weights, which suit only this CPU

    @property
    def model(self) -> weights.Graph:
        """The layers and their parameters, as plain data that never changes."""
        return self._model

    def control(self, kind: str, seed: int = 0, layers: Layers = None) -> Network:
        """A new network of the same architecture, which has not learnt what this one has.

        Args:
            kind: "untrained" has random weights and no biases, scaled so that responses neither
                die nor explode with depth. "shuffled" permutes each unit's own weights, and then
                gives each channel its trained mean and SD back, on 128 images of dead leaves.
                "layer" does that only to the last weights at or below one layer, and so asks what
                they add to the trained layers below.
            seed: a whole number from 0. One seed is one sample: compare a result with many.
            layers: those whose weights to change; by default all. For "layer", the one layer
                that is to be recorded.

        Returns:
            The control, with its own name and hash.

        >>> load("untrained", up_to="conv2").control("shuffled", seed=3).main_layers
        ('conv1', 'conv2')
        """
        from . import rescaling  # which imports the stimuli

        chosen = None if layers is None else self.select(layers)
        control = weights.control_of(self.model, kind, seed, chosen)
        if kind == "untrained":
            return Network(control)
        pairs = zip(control.layers, self.model.layers, strict=True)
        changed = [new.name for new, old in pairs if new is not old]
        trained = self._planned(
            ("moments", *changed), lambda: rescaling.moments(self.model, changed)
        )
        return Network(rescaling.rescaled(control, trained))

    def lesion(self, units: Units) -> Network:
        """A new network, in which some units give a constant at every position.

        The layers above see that constant, and neither the gradient nor deconv passes through the
        units. The new network has its own name and hash, and shares the weights, packed or not.

        Args:
            units: by layer, the units that give 0, or a mapping from each unit to its value. Any
                layer will do. Text such as "conv2:6,58=1.5,fc6:7" says the same.

        Returns:
            The lesioned network. This one is unchanged.

        >>> cut = load("untrained").lesion({"conv2": {6: 0, 58: 1.5}})
        >>> cut.record(np.ones((1, 227, 227)), "conv2")["conv2"][0, [6, 58]].tolist()
        [0.0, 1.5]
        """
        try:
            lesioned = Network(weights.lesion(self.model, units))
        except weights.WeightsError as error:
            raise InputError(str(error)) from None
        for name, operation in lesioned._graph.items():
            operation.share_packed(self._graph[name])
        return lesioned

    def baseline(self, batch: ArrayLike, sites: Layers, layers: Layers) -> Baseline:
        """Run a batch once, so that each of many lesions then costs only the layers above it.

        Args:
            batch: the images, as the class describes them.
            sites: the layers in which the lesions will lie.
            layers: those above them that are to be compared. Their whole maps are kept.

        Returns:
            The intact ``maps``, with ``effects(units)`` for each lesion.

        >>> blank = load("untrained").baseline(np.zeros((2, 227, 227)), "conv1", "conv2")
        >>> blank.effects({"conv1": {5: 1.0}})["conv2"].squared_change.shape
        (2, 256)
        """
        images, asked = self._images(batch), self._asked(layers)
        schedule = self._schedule(images.shape[2:], self.select(asked), centre=False)
        return Baseline(
            schedule, images, self._asked(sites), asked, lambda x: self.lesion(x)._graph
        )

    def above(self, layers: Layers) -> list[str]:
        """The names of the layers that depend on any of these, in order.

        Args:
            layers: one name or several.

        >>> load("untrained").above("fc7")
        ['relu7', 'fc8', 'prob']
        """
        return architecture.descendants(self._graph, self.select(layers))

    def preprocess(
        self, image: ImageLike, resize: str | None = None, presentation: Presentation | None = None
    ) -> np.ndarray:
        """An image as this network takes it: at its size, and less its mean colour.

        Args:
            image: a path, a Pillow image, or RGB or grey pixels in 0..255 with the channels last.
            resize: a rule that ``alexnet_np.preprocess`` knows; by default the network's own.
            presentation: a blank, size, offset or aperture for the image.

        Returns:
            float32 (3, input_size, input_size). The other methods take it as ``x[None]``.
        """
        from . import preprocessing  # which imports the readers of images

        return preprocessing.preprocess(
            image, resize=resize or self.model.resize, size=self.input_size, mean=self.model.mean,
            presentation=presentation,
        )  # fmt: skip

    def forward(self, batch: ArrayLike | Feed, layers: Layers = None) -> dict[str, np.ndarray]:
        """The whole maps of some layers.

        Args:
            batch: the images, as the class describes them.
            layers: one name or several; by default ``main_layers``.

        Returns:
            For each layer, float32 (N, units, rows, columns), or (N, units) if it has no map. Maps
            are stored with the units varying fastest; ``np.ascontiguousarray`` gives C order.

        >>> load("untrained").forward(np.zeros((2, 3, 227, 227)), "conv2")["conv2"].shape
        (2, 256, 27, 27)
        """
        images, asked, names = self._request(batch, layers)
        schedule = self._schedule(images.shape[2:], names, centre=False)
        sizes = {name: schedule.plan.windows[name].size for name in names}
        maps = {n: np.empty((len(images), *sizes[n], self.units[n]), np.float32) for n in names}
        schedule.run(images, {name: copying(maps[name]) for name in names})
        return {
            given: maps[name].transpose(0, 3, 1, 2) if self.has_map(name) else maps[name][:, 0, 0]
            for given, name in asked.items()
        }

    def record(
        self,
        batch: ArrayLike | Feed,
        layers: Layers = None,
        *,
        position: Sequence[int] | None = None,
    ) -> dict[str, np.ndarray]:
        """The responses at one place in each map, as an electrode would give them.

        Only what those units depend on is computed, so values match ``forward`` to rounding.

        Args:
            batch: the images, as the class describes them.
            layers: one name or several; by default ``main_layers``.
            position: (row, column), from 0, in each layer's own map. Every layer must then have
                a map. By default it is each map's centre, index n // 2.

        Returns:
            For each layer, float32 (N, units).

        >>> net, blank = load("untrained"), np.zeros((2, 227, 227))
        >>> net.record(blank, ["conv2"], position=(13, 20))["conv2"].shape
        (2, 256)
        """
        images, asked, names = self._request(batch, layers)
        size = images.shape[2:]
        place = None if position is None else _pair(position, "position (row, column)")
        schedule = self._schedule(size, names, centre=True, position=place)
        responses = {name: np.empty((len(images), self.units[name]), np.float32) for name in names}
        readers = {}
        for name in names:
            row, column = place or (length // 2 for length in schedule.plan.sizes[name])
            top, left = schedule.plan.windows[name].corner
            readers[name] = copying(responses[name][:, None, None], row - top, column - left)
        # We cannot look at a feed's images, but a lab's stimuli often share a background.
        (schedule.for_alike_images if isinstance(images, Feed) else schedule).run(images, readers)
        return {given: responses[name] for given, name in asked.items()}

    def extremes(
        self, batch: ArrayLike | Feed, layers: Layers = None, *, interior: bool = False
    ) -> dict[str, Extremes]:
        """The maximum and minimum of each of ``forward``'s maps, without keeping the maps.

        Args:
            batch: the images, as the class describes them.
            layers: one name or several; by default ``main_layers``.
            interior: whether to look only at units whose field lies wholly within the image.

        Returns:
            For each layer, the values and their cells, as ``Extremes``.
        """
        images, asked, names = self._request(batch, layers)
        size = images.shape[2:]
        inner = {name: self.interior(name, size) for name in names if interior}
        schedule = self._schedule(size, names, centre=False)
        extremes = find_extremes(schedule, images, [self._graph[name] for name in names], inner)
        return {given: extremes[name] for given, name in asked.items()}

    def gradient(
        self, batch: ArrayLike, layer: str, unit: int, position: Sequence[int] | None = None
    ) -> np.ndarray:
        """The derivative of a unit's response with respect to each value of each image.

        A ReLU at exactly 0 passes nothing. Where cells of a pooling window tie, as they do on a
        blank, there is no one derivative: the signal goes to the first, or to one that rounding
        has favoured.

        Args:
            batch: the images, as the class describes them.
            layer: the layer's name.
            unit: its channel, from 0.
            position: (row, column) in the layer's map; by default its centre.

        Returns:
            float32 (N, 3, H, W) in BGR order, and 0 outside the receptive field. For grey images,
            the sum over the three channels is the derivative with respect to the grey level.

        >>> slope = load("untrained").gradient(np.ones((2, 3, 227, 227)), "conv1", 5)
        >>> slope.shape, int(np.count_nonzero(slope[0, 0]))
        ((2, 3, 227, 227), 121)
        """
        return self.gradients(batch, layer, [unit], position)[0]

    def gradients(
        self,
        batch: ArrayLike,
        layer: str,
        units: Sequence[int],
        position: Sequence[int] | None = None,
    ) -> np.ndarray:
        """``gradient`` for several units. It is faster, as the images go up the network only once.

        Args:
            batch: the images, as the class describes them.
            layer: the layer's name.
            units: its channels, from 0.
            position: (row, column) in the layer's map; by default its centre.

        Returns:
            float32 (units, N, 3, H, W).
        """
        images, layer = self._images(batch), self._name(layer)
        chosen = list(units) if isinstance(units, Iterable) else [units]
        for unit in chosen:
            if not isinstance(unit, numbers.Integral) or unit not in range(self.units[layer]):
                raise InputError(
                    f"expected a unit of {layer} from 0 and below {self.units[layer]}, got {unit!r}"
                )
        place = None if position is None else _pair(position, "position (row, column)")
        plan = self._schedule(images.shape[2:], [layer], centre=True, position=place).plan
        return backward.gradients(plan, images, list(map(int, chosen)))

    def deconv(
        self,
        x: ArrayLike,
        layer: str,
        unit: int,
        position: tuple[int, int] | None = None,
        *,
        guided: bool = False,
    ) -> np.ndarray:
        """What in the image ``x`` (3, H, W) drives a unit (Zeiler & Fergus, ECCV 2014).

        Args:
            x: one image in the network's input space, or (H, W) for grey.
            layer: the layer's name.
            unit: its channel, from 0.
            position: (row, column) in the layer's map; by default its centre.
            guided: whether the signal passes only the units that were active (Springenberg et al.,
                arXiv:1412.6806). Without that, a deep network's pictures hardly differ.

        Returns:
            float32 (3, H, W) in the channel order of ``x``, and 0 outside the receptive field.
        """
        image = as_array(x, "the image's rows")
        if image.ndim not in (2, 3):
            raise InputError(f"expected one image (3, H, W) or (H, W), got shape {image.shape}")
        images = self._images(image[None])
        size = images.shape[2:]
        if position is None:
            rows, columns = self.map_size(layer, size)
            position = rows // 2, columns // 2
        if not np.isfinite(image).all():
            raise InputError("expected finite values, but the image holds NaN or infinity")
        (patch,) = self.deconv_patches(images, layer, [unit], [position], guided=guided)
        inside, of_patch = self.patch_field(layer, size).overlap(position, size)
        whole = np.zeros((3, *size), np.float32)
        whole[:, *inside] = patch[:, *of_patch]
        return whole

    def deconv_patches(
        self,
        batch: ArrayLike,
        layer: str,
        units: ArrayLike,
        positions: ArrayLike,
        *,
        guided: bool = False,
    ) -> np.ndarray:
        """``deconv`` for one unit and position in each image, cut to ``patch_field``.

        Args:
            batch: the images, as the class describes them.
            layer: the layer's name.
            units: (N,), a channel for each image.
            positions: (N, 2), a (row, column) in the layer's map for each image.
            guided: as for ``deconv``.

        Returns:
            float32 (N, 3, size, size), with 0 where the field lies beyond the image.
        """
        images, layer = self._images(batch), self._name(layer)
        chosen, places = as_array(units, "the units"), as_array(positions, "the positions")
        if chosen.shape != (len(images),) or places.shape != (len(images), 2):
            raise InputError(
                f"expected a unit and a (row, column) for each of {len(images)} images, got shapes"
                f" {chosen.shape} and {places.shape}"
            )
        size = images.shape[2:]
        self._check_size(layer, size)
        limits = (
            ("unit", chosen, self.units[layer]),
            ("position", places, self.map_size(layer, size)),
        )
        for what, given, limit in limits:
            bad = given if given.dtype.kind not in "iu" else given[(given < 0) | (given >= limit)]
            if bad.size:
                raise InputError(
                    f"expected a {what} of {layer} from 0 and below {limit}, got {bad.flat[0]}"
                )
        rule = Rule.GUIDED if guided else Rule.DECONV
        deconv = self._planned(
            (rule, layer, size),
            lambda: backward.Deconv(self._chain(layer), size, self.patch_field(layer, size), rule),
        )
        return deconv(images, chosen, places)

    def patch_field(
        self, layer: str, image_size: Sequence[int] | None = None
    ) -> geometry.ReceptiveField:
        """The pixels that ``deconv_patches`` shows of a layer's units.

        Args:
            layer: the layer's name.
            image_size: (height, width); by default ``input_size``.

        Returns:
            The receptive field or, where that is larger than both the image and ``input_size``,
            the whole image, as for a layer with no map.
        """
        field, side = self.receptive_field(layer, image_size), max(self._image_size(image_size))
        fits = field.size <= max(side, self.input_size)
        return field if fits else geometry.ReceptiveField(side, 0, 0)

    def receptive_field(
        self, layer: str, image_size: Sequence[int] | None = None
    ) -> geometry.ReceptiveField:
        """The pixels that a layer's units see.

        Args:
            layer: the layer's name.
            image_size: (height, width); by default ``input_size``. It matters only to a layer
                with no map, whose units see the whole image.

        Returns:
            The fields' ``size``, ``stride`` and ``start``, in pixels.

        >>> load("untrained").receptive_field("conv2")
        ReceptiveField(size=51, stride=8, start=-16)
        """
        operation, side = self._operation(layer), max(self._image_size(image_size))
        return operation.field if operation.has_map else geometry.ReceptiveField(side, 0, 0)

    def map_size(self, layer: str, image_size: Sequence[int] | None = None) -> tuple[int, int]:
        """The size of a layer's map.

        Args:
            layer: the layer's name.
            image_size: (height, width); by default ``input_size``.

        Returns:
            (rows, columns): (1, 1) if it has no map, and 0 where the image is too small.
        """
        height, width = self._image_size(image_size)
        chain, layer = self._chain(layer), self._name(layer)
        return architecture.lengths(chain, height)[layer], architecture.lengths(chain, width)[layer]

    def interior(self, layer: str, image_size: Sequence[int] | None = None) -> list[slice]:
        """The rows and columns of a map whose receptive fields the image's edge does not clip.

        Args:
            layer: the layer's name.
            image_size: (height, width); by default ``input_size``.
        """
        if not self.has_map(layer):
            return [slice(0, 1), slice(0, 1)]
        size, field = image_size or (self.input_size,) * 2, self.receptive_field(layer)
        parts = []
        for length, count in zip(size, self.map_size(layer, size), strict=True):
            last = min(count - 1, (length - field.size - field.start) // field.stride)
            parts.append(slice(-(field.start // field.stride), last + 1))
        if any(part.start >= part.stop for part in parts):
            raise InputError(
                f"every field of {layer} reaches beyond the image, so none is interior"
            )
        return parts

    def has_map(self, layer: str) -> bool:
        """Whether a layer's units have positions: not from global pooling or a full connection on.

        Args:
            layer: the layer's name.
        """
        return self._operation(layer).has_map

    def up_to(self, layer: str) -> tuple[weights.Layer, ...]:
        """A layer and all that it depends on, in order, as plain data.

        Args:
            layer: the name of the last one.
        """
        return tuple(operation.layer for operation in self._chain(layer))

    def centre_plan(self, layer: str) -> Plan:
        """The layers and windows that a layer's centre unit depends on, at ``input_size``.

        Args:
            layer: the layer's name.
        """
        return self._plan(self._image_size(None), self.select([layer]), True, None)

    def inputs_of(self, layer: str) -> tuple[str, ...]:
        """The names of the layers that a layer reads. "data" is the image.

        Args:
            layer: the layer's name.

        >>> load("untrained").inputs_of("conv2")
        ('norm1',)
        """
        return tuple(source.name for source in self._operation(layer).sources)

    def memory_needed(self, layers: Layers = None, threads: int = 1) -> int:
        """A fair upper estimate of a process that runs some layers, and their deconv or gradient.

        Args:
            layers: one name or several; by default ``main_layers``.
            threads: how many threads each run their own batches of 48 images of ``input_size``.

        Returns:
            Bytes: Python and its libraries, the weights, their packed forms, and the buffers.
        """
        if not isinstance(threads, numbers.Integral) or threads < 1:
            raise InputError(f"expected at least 1 thread, as a whole number, got {threads!r}")
        schedule = self._schedule(self._image_size(None), self.select(layers), centre=False)
        return footprint.estimate(self._graph.values(), schedule, int(threads))

    def select(self, layers: Layers) -> list[str]:
        """Check layer names.

        Args:
            layers: one name, several, or None for ``main_layers``.

        Returns:
            Our names for the layers, in the order given, without repeats.
        """
        return list(dict.fromkeys(self._asked(layers).values()))

    def _asked(self, layers: Layers) -> dict[str, str]:
        """Our name for each name that a caller gave."""
        given = as_list(self.main_layers if layers is None else layers)
        names = [self._name(layer) for layer in given]
        if not names:
            layer_names(names, self.layers, self.model.name)
        return dict(zip(given, names, strict=True))

    def _name(self, layer: str) -> str:
        """Our name for a layer. Raises InputError if there is no such layer."""
        if isinstance(layer, str):
            if layer in self._graph:
                return layer
            layer = layer_name(layer, self.layers, self._aliases)
            if layer not in self._graph and (reason := explain_missing(layer, self._aliases)):
                raise InputError(f"{self.model.name} has no layer {layer!r}: {reason}")
        layer_names([layer], self.layers, self.model.name)
        return layer

    def _operation(self, layer: str) -> Operation:
        return self._graph[self._name(layer)]

    def _chain(self, layer: str) -> tuple[Operation, ...]:
        return architecture.ancestry(self._graph, [self._name(layer)])

    def _image_size(self, size: Sequence[int] | None) -> tuple[int, int]:
        if size is None:
            return self.input_size, self.input_size
        return _pair(size, "size (height, width)")

    def _images(self, batch: ArrayLike) -> np.ndarray:
        """A batch as (N, 3 or 1, H, W). Raises InputError if it is no batch."""
        images = as_array(batch, "the images")
        shape = images.shape
        expected = f"expected a batch (N, 3, H, W), or (N, H, W) for grey, got shape {shape}"
        if images.ndim in (3, 4) and shape[-1] in (1, 3, 4) and shape[-2] > 4:
            raise InputError(f"{expected}, which looks channels-last: see alexnet_np.preprocess")
        if images.ndim not in (3, 4) or (images.ndim == 4 and shape[1] not in (1, 3)):
            raise InputError(expected)
        if images.dtype.kind != "f":
            raise InputError(
                f"expected floats in the network's input space (BGR, mean removed), got"
                f" {images.dtype}: use alexnet_np.preprocess for pixels"
            )
        if images.ndim == 3 and len(images) == 3:
            raise InputError(
                f"an array x of shape {shape} is ambiguous: give x[None] for one colour image, or"
                " x[:, None] for three grey ones"
            )
        if shape[-2] * shape[-1] > MOST_PIXELS:
            raise InputError(f"expected at most {MOST_PIXELS:,} pixels in an image, got {shape}")
        return images[:, None] if images.ndim == 3 else images

    def _request(
        self, batch: ArrayLike | Feed, layers: Layers
    ) -> tuple[np.ndarray | Feed, dict[str, str], list[str]]:
        """The images, our name for each name that was given, and our names without repeats."""
        asked = self._asked(layers)
        images = batch if isinstance(batch, Feed) else self._images(batch)
        return images, asked, list(dict.fromkeys(asked.values()))

    def _check_size(self, layer: str, size: Sequence[int]) -> None:
        chain, given = self._chain(layer), f"got {size[0]} x {size[1]}"
        misfits = [misfit for length in size if (misfit := architecture.misfit(chain, length))]
        if not misfits:
            return
        side = self.input_size
        if any(x.weighted and not x.has_map and y.has_map for x in chain for y in x.sources):
            raise InputError(f"expected {side} x {side} pixels for {layer}, {given}")
        if 0 in self.map_size(layer, size):
            least = next(n for n in itertools.count(1) if architecture.lengths(chain, n)[layer])
            raise InputError(f"expected at least {least} x {least} pixels for {layer}, {given}")
        if not misfits[0].joins:
            raise InputError(
                f"expected a size at which the file pads {misfits[0].name} as it does at {side} x"
                f" {side} pixels, {given}: state that size in the preprocessing, and load it again"
            )
        raise InputError(
            f"expected a size at which the maps that {misfits[0].name} adds are alike, such as"
            f" {side} x {side} pixels, {given}"
        )

    def _check_position(self, layer: str, size: Sequence[int], position: tuple[int, int]) -> None:
        if not self.has_map(layer):
            raise InputError(
                f"{layer} has no map, so it has no position {position}: name only layers that have"
                " one, or leave the position out"
            )
        rows, columns = self.map_size(layer, size)
        if position[0] not in range(rows) or position[1] not in range(columns):
            raise InputError(
                f"expected a position in {layer}'s map, from (0, 0) to ({rows - 1}, {columns - 1}),"
                f" got {position}"
            )

    def _schedule(
        self, size: Sequence[int], names: list[str], centre: bool,
        position: tuple[int, int] | None = None,
    ) -> Schedule:  # fmt: skip
        """The schedule for whole maps or, with ``centre``, one cell each, moved by ``position``."""
        return self._planned(
            (*size, *names, centre, position),
            lambda: Schedule(self._plan(size, names, centre, position)),
        )

    def _planned(self, key: tuple[object, ...], make: Callable[[], Planned]) -> Planned:
        """Cache ``make()`` under ``key``: for one image, planning takes as long as a layer."""
        plans = self._plans if len(self._plans) < 64 or key in self._plans else {}
        if key not in plans:
            plans[key] = make()
        self._plans = plans
        planned: Planned = plans[key]
        return planned

    def _plan(
        self, size: Sequence[int], names: list[str], centre: bool, position: tuple[int, int] | None
    ) -> Plan:
        chain = architecture.ancestry(self._graph, names)
        read = {source for operation in chain for source in operation.sources}
        for operation in chain:
            if operation not in read:
                self._check_size(operation.name, size)
        if position is not None:
            for name in names:
                self._check_position(name, size, position)
        axes = []
        for axis, length in enumerate(size):
            lengths = architecture.lengths(chain, length)
            if centre:
                places = {x: position[axis] if position else lengths[x] // 2 for x in names}
                wanted = {name: range(place, place + 1) for name, place in places.items()}
            else:
                wanted = {x.name: range(lengths[x.name]) for x in chain}
            axes.append(spans(chain, length, wanted))
        return Plan(chain, size, *axes)


def _pair(given: Sequence[int], what: str) -> tuple[int, int]:
    try:
        first, second = given
        return operator.index(first), operator.index(second)
    except (TypeError, ValueError):
        raise InputError(f"expected a {what} of two whole numbers, got {given!r}") from None
