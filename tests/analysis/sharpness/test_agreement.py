"""The photographs beside the textures: the figure, the findings and the atlas."""

import numpy as np
import pytest

from alexnet_np import InputError
from analysis.report.palette import INK, RED
from analysis.results.units import in_layer
from analysis.sharpness import figures
from analysis.sharpness.experiment import EXPERIMENT
from analysis.sharpness.measures import agreement
from tests.analysis import made_up
from tests.analysis.made_up import Held, both_ways, colours, points, put


@pytest.fixture
def photos():
    return put(
        made_up.sharpness({"conv1": 2, "conv2": 4}),
        "conv2",
        photo_sharpness=[10, 20, 30, 40],
        photo_half_contrast=[5, 7, 6, 8],
        photo_sharp_side_deg=[350, 90, 136, 0],
    )


@pytest.fixture
def assay():
    return put(
        made_up.boundary({"conv2": 4, "conv3": 2}),
        "conv2",
        blur_preference=[2, 1, -1, -2],
        index=[1, 2, 3, 4],
        sharp_side_deg=[35, 90, 90, 10],
        **{"class": ["boundary", "none", "boundary", "boundary"]},
    )


@both_ways
def test_the_figure_has_textures_along_x_and_photographs_along_y(photos, assay, opened):
    axes = figures.photo_agreement(opened(photos), opened(assay)).axes
    assert [(a.get_title(), *points(a).values()) for a in axes] == [
        ("Conv2: ρ = 1.00", [[-2, 10], [-1, 20], [1, 30], [2, 40]]),
        ("ρ = 0.80", [[1, 5], [2, 7], [3, 6], [4, 8]]),
        ("2 of 3 within 45°", [[35, 350], [90, 136], [10, 0]]),
    ]
    assert all(
        a.get_xlabel().startswith("Textures") and a.get_ylabel().startswith("Photos") for a in axes
    )
    assert [colours(a.collections[0]) for a in axes[:2]] == [[RED, INK, RED, RED]] * 2


def test_the_findings_and_columns(photos, assay):
    photos["photo_power_ratio"] = -photos["photo_sharpness"]
    assert list(EXPERIMENT.findings(photos, Held(boundary=assay)))[1].endswith("rho 1.00.")
    photos = photos.drop_vars("photo_power_ratio")  # as in format 2
    assert list(EXPERIMENT.findings(photos, Held(boundary=assay))) == [
        "conv2: photographs and textures agree on sharpness with rho 1.00 and on boundaries with"
        " rho 0.80. The sharp sides agree within 45 degrees for 2 of 3 boundary units."
    ]
    (spec,) = EXPERIMENT.figures(photos, Held(boundary=assay))
    assert spec.draw().axes[1].get_title() == "ρ = 0.80"
    assert not [*EXPERIMENT.findings(photos, Held()), *EXPERIMENT.figures(photos, Held())]
    assert {c.name: c.values[2] for c in EXPERIMENT.columns(in_layer(photos, "conv2"), Held())} == {
        "photo_sharpness": 30,
        "photo_half_contrast": 6,
        "photo_sharp_side_deg": 136,
    }


def test_a_unit_that_could_not_be_measured_spoils_no_other(photos, assay):
    (row,) = agreement(put(photos, "conv2", 1, **dict.fromkeys(photos, np.nan)), assay)
    assert (row["sharpness_rho"], row["boundary_rho"]) == (1, 1)
    (row,) = agreement(put(photos, "conv2", **dict.fromkeys(photos, np.nan)), assay)
    assert np.isnan(row["boundary_rho"]) and row["sides_agree"] == 0
    assert (row["boundary_units"], row["not_measured"]) == (0, 3)


def test_the_figure_needs_the_same_units(photos):
    with pytest.raises(InputError, match="share a layer"):
        figures.photo_agreement(photos, made_up.boundary({"conv3": 2}))
