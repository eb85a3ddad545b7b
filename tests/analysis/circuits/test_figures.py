"""A circuit's parts, and what the figure and the atlas show of them."""

import numpy as np
import pytest
from matplotlib.colors import to_hex

import stimuli
from analysis.circuits import figures, measures, probes
from analysis.circuits.experiment import EXPERIMENT
from analysis.report.palette import BLUE, RED
from analysis.results.units import in_layer
from analysis.scan.patches import ScannedImages
from analysis.scan.search import Scan
from tests.analysis import made_up
from tests.analysis.made_up import Held, as_loaded, put
from tests.support import assert_close, save_images

UNIT = 7  # of conv2's second group, which reads conv1's channels 4 to 7


@pytest.fixture(scope="module")
def assay():
    found = made_up.boundary({"conv2": 12, "conv3": 6}, directions=4, textures=8)
    return put(found, "conv2", UNIT, preferred=5, index=2)


@pytest.fixture(scope="module")
def result(small, assay):
    return measures.of_boundary_assay(small, assay)


@pytest.fixture(scope="module")
def expected(small, assay):
    """The unit's parts (stimulus, channel, row, column) and bias, by the definition."""
    shown = stimuli.boundary_set(51, directions=4, textures=8)
    best = assay.isel(condition=5)
    assert (best["direction"], best["blur"], best["offset"]) == (90, 0.04, 0)
    labels, (conv2,) = shown.labels, [x for x in small.model.layers if x.name == "conv2"]
    alike = (labels["kind"] == "boundary") & (labels["blur"] == 0.04 * 51) & (labels["offset"] == 0)
    parts = np.zeros((2, 8, 5, 5))
    for part, direction in zip(parts, (90, 270), strict=True):
        batch = shown[np.flatnonzero(alike & (labels["direction"] == direction))]
        below = small.forward(batch[:, None], ["norm1"])["norm1"].mean(axis=0)
        part[4:] = conv2.weights[UNIT] * below[4:, 11:16, 11:16]
    return parts, conv2.bias[UNIT]


def test_the_parts_are_weight_times_input(result, expected):
    unit, (parts, bias) = result.isel(neuroid=UNIT), expected
    totals, leading = parts.sum(axis=(2, 3)), unit["leading"].values
    assert_close(unit["contribution"].values[:, :8], totals)
    assert_close(unit["response"].values, totals.sum(axis=1) + bias)
    assert sorted(leading) == [-1, -1, *range(8)] and (np.diff(totals[0, leading[:8]]) <= 0).all()
    assert_close(unit["where"].values[:, :8], parts[:, leading[:8]])
    assert result["below"].values[[0, -1]].tolist() == ["conv1", "conv2"]


def test_the_leading_channels_are_the_ten_with_the_largest_parts(result):
    for unit in range(12, 18):
        strength = abs(result["contribution"].values[unit]).max(axis=0)
        assert set(result["leading"].values[unit]) == set(np.argsort(strength)[2:])


@pytest.mark.parametrize("loaded", [False, True])
def test_the_figure(result, expected, loaded):
    unit = as_loaded(result).sel(layer="conv2", unit=UNIT) if loaded else result.isel(neuroid=UNIT)
    figure, (parts, bias) = figures.circuit(unit), expected
    assert figure.get_suptitle().startswith("Conv2 #7: its best blur boundary")
    grid, leading = np.reshape(figure.axes[2:-1], (3, 8)), unit["leading"].values[:8]
    for axes, row, name, own in zip(
        figure.axes[:2], grid[1:], ("Preferred", "Opposite"), parts, strict=True
    ):
        totals, stems = own.sum(axis=(1, 2))[4:], axes.collections[0]
        assert_close(np.array(stems.get_segments())[:, 1], np.c_[4:8, totals])
        assert [to_hex(c) for c in stems.get_colors()] == [RED if t > 0 else BLUE for t in totals]
        heading, excitation, _, suppression, *_, response = axes.get_title().split()
        assert heading == f"{name}:" and row[0].get_ylabel() == name
        assert [
            float(excitation),
            float(suppression),
            float(response.replace("−", "-")),
        ] == pytest.approx(
            [totals.clip(0).sum(), (-totals).clip(0).sum(), totals.sum() + bias], rel=1e-3
        )
        assert_close(np.array([a.images[0].get_array() for a in row]), own[leading])
        red, _, blue, _ = row[0].images[0].to_rgba(abs(parts).max())
        assert red > blue and row[0].images[0].norm(0) == 0.5
    assert figure.axes[-1].get_ylim() == grid[1, 0].images[0].get_clim()  # the colour bar
    for axes, channel in zip(grid[0], leading, strict=True):
        assert (
            axes.get_title() == f"#{channel}\n{result['first_frequency'].values[channel]:.2f} c/px"
        )
        picture = measures.filter_picture(result["first_filter"].values[channel])
        np.testing.assert_array_equal(axes.images[0].get_array(), picture)


def test_a_deeper_unit_has_no_filters_and_may_be_silent(result):
    unit = result.isel(neuroid=12)
    figure = figures.circuit(
        unit.assign(contribution=0 * unit["contribution"], where=0 * unit["where"])
    )
    assert [a.images[0].get_array().shape for a in figure.axes[2:-1]] == [(3, 3)] * 20
    assert figure.axes[0].get_xlabel() == "Conv2 channel"


def test_a_filter_is_shown_as_rgb_about_grey():
    blue_green_red = np.reshape([2.0, 0, -2], (3, 1, 1))
    assert measures.filter_picture(blue_green_red).tolist() == [[[0, 128, 255]]]


def test_the_report_draws_the_unit_with_the_highest_index(result, assay):
    (spec,) = EXPERIMENT.figures(result, Held(boundary=assay))
    assert "conv2:7," in spec.title and spec.draw().get_suptitle().startswith("Conv2 #7:")


def test_the_atlas(result, expected):
    (panel,) = EXPERIMENT.panels(in_layer(result, "conv2"), Held())
    channels, filters, _, best, best_sums, opposite, _ = panel.parts[0].rows
    (parts, bias), leading = expected, filters.keys[UNIT]
    assert channels.values[UNIT].tolist() == [f"conv1:{channel}" for channel in leading]
    assert (best.label, opposite.label) == ("best boundary", "its opposite")
    assert_close(
        np.array([best.scaled()[UNIT], opposite.scaled()[UNIT]]),
        parts[:, leading] / abs(parts).max(),
    )
    assert_close(best_sums.values[UNIT].astype(float), parts[0, leading].sum(axis=(1, 2)), 1e-3)
    for words, own in zip(("The best boundary: ", "Its opposite: "), parts, strict=True):
        said = panel.note[UNIT].split(words)[1].split()
        assert [float(said[n]) for n in (0, 2, 6)] == pytest.approx(
            [own.sum() + bias, own.sum(), 0], 0.01, 0.01
        )
    (deeper,) = EXPERIMENT.panels(in_layer(result, "conv3"), Held())
    assert deeper.parts[0].rows[1].values.shape == (6, 10, 3, 3) and deeper.heading.endswith(
        "conv2"
    )


def test_the_shapes_of_a_circuit_are_the_units_best_and_worst():
    study = made_up.blur({"conv2": 2})
    put(study, "conv2", 1, {"size": 155, "blur": 4}, maximum=9, best_shape=20, worst_shape=21)
    put(study, "conv2", 1, {"size": 31, "blur": 1}, minimum=-9, best_shape=30, worst_shape=31)
    probe = probes.shape_probe(study, "conv2", [1])
    assert probe.keys == [((155, 4, 20), (31, 1, 31))]
    np.testing.assert_array_equal(
        probe.show(probe.keys[0][1])[0], stimuli.shape_set(31, [1])[31:32]
    )


@pytest.mark.parametrize("layer", ["conv1", "conv2", "fc6"])
def test_the_photographs_of_a_circuit_are_the_units_top_and_bottom(small, tmp_path, layer):
    images = stimuli.open_images([str(save_images(tmp_path, 3))])
    scan = Scan(small, images, [layer], top=2).measure()
    probe = probes.photo_probe(scan, ScannedImages(scan), layer, [5])
    circuit = measures.measure(small, probe).isel(neuroid=0)
    (rows,) = measures.table(circuit)
    expected = scan["response"][5].mean("rank").values
    assert_close(circuit["response"].values, expected)
    assert_close(np.array([rows["preferred"].sum(), rows["opposite"].sum()]), expected)
    assert rows["source"][-1] == "bias" and rows["preferred"][-1] == circuit["bias"]


def test_the_circuits_follow_their_assay(small, result, assay):
    assert EXPERIMENT.derive(Held(boundary=assay, circuits=result)) is None
    other = made_up.boundary({"conv2": 12}, small.model.sha256, directions=4, textures=8)
    results = Held(boundary=other, circuits=result)
    results.weights = small
    assert EXPERIMENT.derive(results).sizes["neuroid"] == 12
