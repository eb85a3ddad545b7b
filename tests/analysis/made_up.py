"""Results made by hand, with no network, and ways to read what a figure drew."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex

import analysis
import stimuli
import weights
from analysis.results.folder import Folder
from analysis.results.opening import Results
from analysis.results.provenance import Provenance
from analysis.results.units import neuroids

CAFFENET, OTHER = weights.FILES["caffenet"][1], weights.FILES["alexnet"][1]
BLURS = [0, 1, 2, 4, 8, 16, 32]
TRANSFORMS = ["contrast", "mirror", "figure-ground"]
#: The paper's Methods.
UNITS = {
    "conv2": 256, "conv3": 384, "conv4": 384, "conv5": 256, "fc6": 4096, "fc7": 4096, "fc8": 1000,
}  # fmt: skip


def as_measured(result):
    return result


def as_loaded(result):
    with tempfile.TemporaryDirectory() as folder:
        result.to_netcdf(Path(folder, "result.nc"), engine="h5netcdf")
        return analysis.load(Path(folder, "result.nc"))


both_ways = pytest.mark.parametrize("opened", [as_measured, as_loaded])


class Held(Results):
    """A folder's results, without the folder."""

    def __init__(self, **results):
        super().__init__(Folder(Path("nowhere")))
        self.results = results

    def get(self, name):
        return self.results.get(name)


def _result(variables, coordinates, sha256, settings, **about):
    provenance = Provenance({"weights_sha256": sha256, **settings}, {"weights": "made up", **about})
    result = xr.Dataset(coords=coordinates, attrs=provenance.attributes())
    for dimensions, blanks in variables.items():
        for name, blank in blanks.items():
            result[name] = dimensions, np.full([result.sizes[d] for d in dimensions], blank)
    return result


def put(result, layer, units=slice(None), at=None, **values):
    """Set variables of some units of a layer, within ``at``, such as {"size": 31}."""
    where = {name: result[name].values.tolist().index(v) for name, v in (at or {}).items()}
    chosen = np.flatnonzero(result["layer"].values == layer)[units]
    for name, value in values.items():
        result[name][{**where, "neuroid": chosen}] = value
    return result


def blur(units, sizes=(31, 155), sha256=CAFFENET, colours=None):
    """A blur study of silent units; with ``colours``, the study in colour."""
    factors = {"colour": colours, "size": list(sizes)} if colours else {"size": list(sizes)}
    variables = {
        (*factors, "blur", "neuroid"): {
            "minimum": 0.0, "mean": 0.0, "maximum": 0.0, "best_shape": 0, "worst_shape": 0,
        },
        (*factors, "neuroid"): {
            "b_max": 0, "lax": False, "strict": False, "above_sharp": 0.0, "above_blurriest": 0.0,
        },
        ("neuroid",): {"blank": 0.0},
    }  # fmt: skip
    settings = {"layers": list(units), "sizes": list(sizes), "colours": colours}
    coordinates = {**factors, "blur": BLURS, **neuroids(units)}
    return _result(variables, coordinates, sha256, settings, fields={"conv2": 51, "conv3": 99})


def scan(units, images=50_000, sha256=CAFFENET, **settings):
    """A scan of two ranks, with no pictures. Layers named fc have no map."""
    geometry = {
        layer: {"size": 51, "stride": 0 if layer.startswith("fc") else 8, "start": -16}
        for layer in units
    }
    return _result(
        {("neuroid", "kind", "rank"): {"response": 0.0}},
        {**neuroids(units), "kind": ["top", "bottom"], "rank": [1, 2]},
        sha256,
        {"layers": list(units), "top": 2, "resize": "lab", **settings},
        images_read=images,
        geometry=geometry,
    )


def boundary(units, sha256=CAFFENET, field=51, **options):
    """An assay of silent units, by default with the manual's default options."""
    design = {"directions": 16, "blurs": [0.04, 0.08], "offsets": [-0.125, 0.0, 0.125]}
    design |= {"textures": 96, "seed": 0, **options}
    labels = stimuli.boundary_set(100, **design | {"textures": 1}).labels
    conditions = {name: ("condition", labels[name]) for name in ("kind", "direction")}
    conditions |= {name: ("condition", labels[name] / 100) for name in ("blur", "offset")}
    measures = (
        "index index_low index_high effect seam sharp_side_deg polarity blur_preference"
        " contrast_edge luminance_edge gradient gradient_tuning response_sd natural_sd"
    )
    variables = {
        ("neuroid",): dict.fromkeys(measures.split(), 0.0)
        | {"class": np.array("none", object), "preferred": 0},
        ("condition", "neuroid"): {"mean": 0.0, "sd": 0.0},
    }
    settings = {"fields": dict.fromkeys(units, field), **design}
    return _result(variables, neuroids(units) | conditions, sha256, settings)


def sharpness(units, sha256=CAFFENET):
    measures = "photo_sharpness", "photo_half_contrast", "photo_sharp_side_deg", "photo_power_ratio"
    return _result({("neuroid",): dict.fromkeys(measures, 0.0)}, neuroids(units), sha256, {})


def memo(means, models=("contrast S1", "standard S1"), **settings):
    """The first model's sets have these ``means`` (sets, 3), about which their four units vary."""
    variables = {
        ("set", "model", "unit", "transform"): {"rho": 0.0},
        ("set", "unit", "display"): {"response": 0.0},
        ("set", "afferents", "unit", "transform"): {"sweep_rho": 0.0},
        ("set", "sigma", "unit", "transform"): {"sweep_response": 0.0},
    }
    coordinates = {
        "set": range(len(means)),
        "model": list(models),
        "unit": range(4),
        "transform": TRANSFORMS,
        "display_shape": ("display", np.arange(32) // 8),
        "afferents": [10, 25, 50, 96],
        "sigma": [0.1, 0.2, 0.4, 0.8, 1.6],
        "shape": list("abcd"),
    }
    stated = {"layer": "c2", "sets": 100, "afferents": 50, "sigma": 0.4, "shapes": "random"}
    result = _result(variables, coordinates, None, stated | settings)
    result["rho"][:, 0] = np.array(means)[:, None] + np.array([[-3], [1], [1], [1]]) / 64
    return result.assign(tile=(("shape", "row", "col"), stimuli.random_tiles(0)))


def assert_same_layout(made_up, real):
    """So that a made-up result cannot drift away from what the product stores."""
    assert {n: v.dims for n, v in made_up.items()} == {n: v.dims for n, v in real.items()}


def verdicts(claims):
    return [claim.verdict for claim in claims]


def bars(axes):
    """Each labelled group of bars' heights."""
    groups = [group for group in axes.containers if hasattr(group, "patches")]
    return {group.get_label(): [bar.get_height() for bar in group] for group in groups}


def points(axes):
    """Each labelled scatter's points."""
    scatters = [found for found in axes.collections if isinstance(found, PathCollection)]
    return {found.get_label(): found.get_offsets().tolist() for found in scatters}


def lines(axes):
    return {line.get_label(): np.asarray(line.get_ydata()).tolist() for line in axes.lines}


def colours(collection):
    return [to_hex(colour) for colour in collection.get_facecolors()]


def ticks(axes):
    return [label.get_text() for label in axes.get_xticklabels()]


def texts(axes):
    return [text.get_text() for text in axes.texts]


def drawn(figure):
    """Every number, picture and title of a figure, to compare with another's."""
    return [
        (
            axes.get_title(),
            texts(axes),
            repr([list(read(axes).values()) for read in (bars, points, lines)]),
            [np.asarray(image.get_array()).tobytes() for image in axes.images],
        )
        for axes in figure.axes
    ]
