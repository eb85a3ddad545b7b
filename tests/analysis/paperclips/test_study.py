import os
import re

import numpy as np
import pytest

import alexnet_np
import analysis
import hmax
from analysis.paperclips import PaperclipStudy, figures
from analysis.paperclips.claims import paperclip_claims
from analysis.paperclips.experiment import EXPERIMENT
from analysis.paperclips.measures import MEASURES, extent, measures
from analysis.results.units import in_layer
from stimuli.paperclips import displays, paperclip_set
from tests.support import Showing, need, table

#: The trial's least and most over its three seeds, in the order of MEASURES.
TRIAL = {
    40: [(35, 46), (1.8, 2.0), (4.0, 4.4), (0.86, 0.96)],
    256: [(40, 53), (2.2, 2.3), (4.6, 4.8), (0.43, 0.45)],
}

#: The trial's sweeps were narrower than ours.
TRIAL_SWEEPS = {
    "rotation_range_deg": ("rotation", {"rotation_deg": slice(-40, 40)}),
    "size_range_octaves": ("size", {"octaves": slice(-2, 1)}),
}


@pytest.fixture(scope="module")
def both_forms():
    return PaperclipStudy().measure()


def made_up_features():
    """A feature for each clip, which its changes weaken at known rates. Others are 1 away."""
    labels = displays()
    loss = abs(labels["rotation_deg"]) / np.where(labels["rotation_deg"] > 0, 12, 100)
    loss += abs(labels["octaves"]) / 0.5 + abs(labels["y_deg"]) / 3 + abs(labels["x_deg"])
    loss += np.log2(labels["tiles"]) / 5
    features = np.zeros((len(loss), 81))
    features[range(len(loss)), labels["clip"]] = 1 - loss
    cluttered = np.flatnonzero(labels["kind"] == "clutter")
    features[cluttered, labels["second_clip"][cluttered]] = 0.5
    return features, labels


def test_ranges_end_where_the_best_distractor_wins():
    found = measures(*made_up_features(), afferents=1)
    for name, value in zip(
        MEASURES, [12 + 88, 1, (2 + 6) / 2, np.arange(21) / 20, 0.5], strict=True
    ):
        assert found[name] == pytest.approx(value), name
    assert found["rotation"][[22, 25, 28], 0] == pytest.approx([1, 0.5, 0.5**4])


def test_the_nearest_distractor_sets_the_threshold():
    features, labels = made_up_features()
    features[labels["clip"] == 77, 4] = 2 / 3
    found = measures(features, labels, afferents=1)
    assert found["rotation_range_deg"][3:5] == pytest.approx([100, 4 + 100 / 3], abs=0.1)


def test_a_silent_model_has_missing_values():
    class Silent:
        layers, input_size = ["out"], 48

        def record(self, batch, layers):
            return {"out": np.zeros((len(batch), 5))}

    result = PaperclipStudy(Silent(), "out").measure()
    assert set(result["layer"].values) == {"vtu5-out"} and result.sizes["neuroid"] == 21
    assert all(values.isnull().all() for values in result.data_vars.values())
    assert "no unit" in list(EXPERIMENT.summary(result, None))[1]
    assert EXPERIMENT.population(result)["clutter"].isnull().all()
    assert "no ranges" in next(EXPERIMENT.panels(result, None)).note[0]
    assert len(figures.invariance(result).legends[0].texts) == 2


def assert_within_a_quarter_of_the_trial(result, source):
    for afferents, trial in TRIAL.items():
        layer = in_layer(result, f"vtu{afferents}-{source}")
        for name, ends in zip(MEASURES, trial, strict=False):
            values = layer[name]
            if name in TRIAL_SWEEPS:
                sweep, swept = TRIAL_SWEEPS[name]
                curves = layer[sweep].sel(swept)
                values = np.array(
                    [extent(curves[curves.dims[0]].values, x) for x in curves.values.T]
                )
            assert values.mean() == pytest.approx(np.mean(ends), rel=0.25), name


def test_the_1999_model_agrees_with_the_trial(both_forms):
    assert_within_a_quarter_of_the_trial(both_forms, "standard")


@pytest.mark.slow
def test_it_does_over_ten_seeds():
    need(os.environ.get("CI"), "CI=true, as it takes a while")
    study = PaperclipStudy(hmax.HMAX("standard", input_size=160), seeds=range(10))
    assert_within_a_quarter_of_the_trial(study.measure(), "c2")


def test_each_form_of_s1_feeds_its_own_units():
    study = PaperclipStudy(seeds=[4, 2])
    blocks = [Showing.of(study.blocks[number]) for number in range(0, study.length, 16)]
    assert [block.model.s1 for block in blocks] == ["standard"] * 2 + ["contrast"] * 2
    for block, seed in zip(blocks, [2, 4, 2, 4], strict=True):
        assert (block.stimuli[0] == paperclip_set(160, seed=seed, frame=160)[0]).all()


def claim_on(result, name, form="1999 S1", **values):
    """One claim, once the units of 40 afferents have these values. No curve reaches an end."""
    edited = result.copy(deep=True)
    for sweep in "rotation", "size":
        edited[sweep][...] = 0
    for layer, numbers in values.items():
        edited[name][{"neuroid": (edited["layer"] == f"vtu40-{layer}").values}] = numbers
    words = f"40 afferents, {form}: {MEASURES[name]}"
    return next(claim for claim in paperclip_claims(edited) if claim.claim == words)


NEAR_1 = np.linspace(0.9, 1.1, 21)


@pytest.mark.parametrize(
    ("share", "verdict"),
    [
        (0.6, "differs"),
        (0.75, "not judged"),
        (1, "reproduces"),
        (1.25, "not judged"),
        (1.69, "differs"),
    ],
)
def test_the_rule_has_two_sides_and_an_interval(both_forms, share, verdict):
    claims = [
        claim_on(both_forms, "rotation_range_deg", standard=30 * share * NEAR_1),
        claim_on(both_forms, "size_range_octaves", standard=2 * share * NEAR_1),
        claim_on(
            both_forms, "scrambled", "the memo's S1", standard=0.5, contrast=share * NEAR_1 / 2
        ),
    ]
    assert [claim.verdict for claim in claims] == [verdict] * 3
    assert all(bool(claim.reason) == (verdict == "not judged") for claim in claims)


def test_the_interval_is_that_of_the_mean(both_forms):
    values = np.random.default_rng(0).normal(30, 5, 21)
    measured = claim_on(both_forms, "rotation_range_deg", standard=values).measured
    margin = 1.96 * values.std() / np.sqrt(21)
    expected = values.mean() + np.array([0, -margin, margin])
    assert list(map(float, re.findall(r"[\d.]+", measured))) == pytest.approx(expected, abs=0.25)


def test_what_the_frame_or_the_sweep_limits_is_not_judged(both_forms):
    assert "frame" in claim_on(both_forms, "position_range_deg", standard=4 * NEAR_1).reason
    size = paperclip_claims(both_forms)[1]
    assert size.verdict == "not judged" and "20 of 21 units reach the largest size" in size.reason
    held = both_forms.copy(deep=True)
    held["rotation"][...], held["rotation_range_deg"][...] = 1, 30
    assert "21 of 21 units reach an end" in paperclip_claims(held)[0].reason
    held["rotation_range_deg"][...] = 176  # even this lower limit is too high
    assert paperclip_claims(held)[0].verdict == "differs"
    assert {claim.verdict for claim in paperclip_claims(None)} == {"not run"}


def test_the_figure_and_the_panels_show_the_measures(both_forms):
    axes, layer = figures.invariance(both_forms).axes, in_layer(both_forms, "vtu256-standard")
    assert axes[1].lines[1].get_label() == "1999 S1, 256 afferents"
    assert axes[1].lines[1].get_xdata().tolist() == [n / 2 for n in range(-8, 7)]
    assert axes[1].lines[1].get_ydata() == pytest.approx(layer["size"].values.mean(axis=1))
    assert (axes[5].collections[2].get_offsets()[:, 1] == layer["size_range_octaves"].values).all()
    assert [own.lines[0].get_ydata()[0] for own in axes[4:7]] == [30, 2, 4]
    (panel,) = EXPERIMENT.panels(layer, None)
    assert (panel.parts[2].lines[1].values[7] == layer["vertical"].values[:, 7]).all()
    icons, _ = panel.parts[4].rows
    lit = paperclip_set(frame=160)[7][40:120, 40:120] == 128
    assert (icons.draw(icons.keys[7, 0])[lit] == 255).all()


def test_a_networks_displays_fill_each_layers_field(small):
    study = PaperclipStudy(small, ["conv2", "fc6"])
    for number, layer, field in (0, "conv2", 51), (16, "fc6", 227):
        block = Showing.of(study.blocks[number])
        expected = small.record(paperclip_set(field)[block.shown], layer)[layer]
        assert (block.responses() == expected).all()
    with pytest.raises(alexnet_np.InputError, match="conv1 sees 11 pixels"):
        PaperclipStudy(small, "conv1")


@pytest.mark.slow
def test_the_command_on_a_network(cli, small_file, small, tmp_path):
    assert "--layers" in cli("paperclips", "--weights", small_file, status=1)
    command = "paperclips", "--weights", small_file, "--layers", "Conv2", "--afferents", 5, 40
    said = cli(*command, "--seeds", 7, 1, "--no-figures")
    assert "vtu12-conv2" in said and "reproduces" not in said
    row = table(tmp_path / "results" / "paperclips-units.csv")[23]
    assert [row[name] for name in ("layer", "unit", "seed", "clip")] == [
        "vtu5-conv2",
        "23",
        "7",
        "2",
    ]
    alone = PaperclipStudy(small, "conv2", afferents=[12], seeds=[7]).measure()
    merged = analysis.load("results/paperclips.nc")
    assert (merged["rotation"].values[:, -21:] == alone["rotation"].values).all()
    cli("report", "results")
    assert "size_range_octaves" in (tmp_path / "results" / "index.html").read_text()
    assert "unit-vtu5-conv2-3.png" in cli("show", "results", "vtu5-conv2:3")
    assert "Wrote 2,181 PNG" in cli("export", "paperclips", "shown", "--field", 40, "--frame", 40)
