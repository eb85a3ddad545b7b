import os

import numpy as np
import pytest

import alexnet_np
import analysis
import hmax
from analysis.paperclips import PaperclipStudy, figures
from analysis.paperclips.claims import paperclip_claims
from analysis.paperclips.experiment import EXPERIMENT
from analysis.paperclips.measures import MEASURES, measures
from analysis.results.units import in_layer
from stimuli.paperclips import displays, paperclip_set
from tests.support import Showing, need, table

#: The trial's least and most over its three seeds, in the order of MEASURES.
TRIAL = {
    40: [(35, 46), (1.8, 2.0), (4.0, 4.4), (0.86, 0.96)],
    256: [(40, 53), (2.2, 2.3), (4.6, 4.8), (0.43, 0.45)],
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
        MEASURES, [12 + 40, 1, (2 + 6) / 2, np.arange(21) / 20, 0.5], strict=True
    ):
        assert found[name] == pytest.approx(value), name
    assert found["rotation"][[10, 13, 16], 0] == pytest.approx([1, 0.5, 0.5**4])


def test_the_nearest_distractor_sets_the_threshold():
    features, labels = made_up_features()
    features[labels["clip"] == 77, 4] = 2 / 3
    found = measures(features, labels, afferents=1)
    assert found["rotation_range_deg"][3:5] == pytest.approx([52, 4 + 100 / 3], abs=0.1)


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
            assert layer[name].mean() == pytest.approx(np.mean(ends), rel=0.25), name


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


def test_claims(both_forms):
    def differing(result):
        return [claim.claim for claim in paperclip_claims(result) if claim.verdict != "reproduces"]

    assert all("scrambled" in claim for claim in differing(both_forms))
    halved = both_forms["size_range_octaves"] / (1 + (both_forms["layer"] == "vtu40-standard"))
    assert differing(both_forms.assign(size_range_octaves=halved))[:2] == [
        f"40 afferents, {s1}: range of size (octaves)" for s1 in ("1999 S1", "the memo's S1")
    ]
    assert {claim.verdict for claim in paperclip_claims(None)} == {"not run"}


def test_the_figure_and_the_panels_show_the_measures(both_forms):
    axes, layer = figures.invariance(both_forms).axes, in_layer(both_forms, "vtu256-standard")
    assert axes[1].lines[1].get_label() == "1999 S1, 256 afferents"
    assert axes[1].lines[1].get_xdata().tolist() == [-2, -1.5, -1, -0.5, 0, 0.5, 1]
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
    assert "Wrote 1,509 PNG" in cli("export", "paperclips", "shown", "--field", 40, "--frame", 40)
