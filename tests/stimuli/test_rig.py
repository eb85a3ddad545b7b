"""Export for a rig: degrees, background, aperture, gamma, a shared scale, and PsychoPy's rules."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import stimuli
from analysis import registry
from stimuli import StimulusError, StimulusSet
from stimuli.apertures import windowed
from stimuli.labels import to_headings
from stimuli.screen import Mapping, mapping_for
from tests.support import table

TEXTURES = "boundary", "--textures", 1, "--directions", 4, "--blurs", 0.08, "--offsets", 0.1


def uniform(*levels, side=9):
    values = np.float32(levels)
    return StimulusSet({"n": values}, lambda i: values[i, None, None] * np.ones((side, side), "f"))


def pixels(path):
    return np.asarray(Image.open(path)).astype(float)


def test_a_circle_has_its_size_in_degrees_and_a_sharp_edge(cli):
    said = cli(
        "export", "shapes", "set", "--blurs", 0, "--frame", 41, "--degrees", 2, "--ppd", 60.5,
        "--blank", 40,
    )  # fmt: skip
    circle, row = pixels("set/001.png"), table("set/stimuli.csv")[1]
    assert np.unique(circle).tolist() == [40, 168]
    rows, columns = np.nonzero(circle == 168)
    assert 2 * np.sqrt(len(rows) / np.pi) == pytest.approx(121, abs=2.5)
    assert (rows.mean(), columns.mean()) == pytest.approx([(len(circle) - 1) / 2] * 2, abs=0.1)
    assert (row["size"], row["size_deg"]) == ("31", "2.0")
    assert float(row["image_deg"]) * 60.5 == pytest.approx(len(circle)) == 161
    assert "161 pixels wide" in said


@pytest.mark.parametrize("centre", [None, 70])
@pytest.mark.parametrize(
    "entry",
    [x for x in registry.EXPERIMENTS if x.exports not in ("", "shortlist", "synthesis")],
    ids=lambda entry: entry.exports,
)
def test_every_built_in_set_is_the_same_stimuli_at_three_times_the_size(entry, centre):
    kind = entry.module("options").ExportOptions
    size = getattr(kind, kind.in_pixels[0]) | 1  # odd, so that its middle is a pixel's
    options = kind(frame=161, centre=centre, **{kind.in_pixels[0]: size})
    own, (large, middle) = options.stimulus_set(), options.drawn(3 * size)
    assert middle == (centre and 3 * centre + 1)
    assert all(np.array_equal(large.labels[name], own.labels[name]) for name in own.labels)
    some = np.linspace(0, len(own) - 1, 12).astype(int)
    small, sampled = own[some], large[some][:, 1::3, 1::3]
    assert np.linalg.norm(sampled - small) < 0.2 * np.linalg.norm(small)
    assert pickle.loads(pickle.dumps(large.subset([1])))[0].shape == (483, 483)


def test_record_reads_a_rigs_export_back(cli, small, small_file):
    rig = "--degrees", 3, "--ppd", 51, "--gamma", 2.2, "--blank", 150, "--bits", 16
    cli("export", *TEXTURES, *rig, "--", "set")
    cli("record", "set", "--weights", small_file, "--layers", "conv2", "--resize", "bilinear")
    found = xr.load_dataset("results/responses.nc")["conv2"]
    shown = stimuli.boundary_set(textures=1, directions=4, blurs=[0.08], offsets=[0.1])
    expected = small.record(shown[:], "conv2")["conv2"]
    assert np.linalg.norm(found.values - expected) < 0.05 * np.linalg.norm(expected)
    np.testing.assert_array_equal(found["blur"], shown.labels["blur"])
    assert found["size_deg"].values.tolist() == [3] * len(shown)


def test_an_aperture_lies_on_the_stimulus_and_has_its_diameter(cli):
    rig = "--frame", 101, "--centre", 40, "--degrees", 3, "--ppd", 51, "--aperture", "hard"
    cli("export", *TEXTURES, *rig, "--aperture-degrees", 2, "--bits", 16, "set")
    rows, columns = np.nonzero(pixels("set/00.png") != 128 * 257)
    assert (rows.mean(), columns.mean()) == pytest.approx([121, 121], abs=0.1)
    assert 2 * np.sqrt(len(rows) / np.pi) == pytest.approx(102, abs=1.1)
    soft = windowed(uniform(100, side=81), "soft")[0]
    np.testing.assert_allclose(soft[40, [40, 70, 80]], [100, 100, 0], atol=1)
    assert 45 < soft[40, 75] < 60 and soft[0, 0] == 0


def test_luminance_is_linear_on_a_display_with_that_gamma(tmp_path):
    values = [-200, -100, 0, 100, 200]
    stimuli.export(uniform(*values), tmp_path / "set", gamma=2.2, bits=16)
    greys = np.array([pixels(tmp_path / f"set/{n}.png")[0, 0] / 257 for n in range(5)])
    luminance = (greys / 255) ** 2.2
    assert greys[2] == 186
    np.testing.assert_allclose(luminance, np.linspace(0, 1, 5), atol=0.01)
    np.testing.assert_allclose(np.diff(luminance, 2), 0, atol=1e-4)
    images = stimuli.open_images(tmp_path / "set")
    back = [images.picture(n)[0].values[0, 0, 0] for n in range(5)]
    assert back == pytest.approx(values, abs=0.01) and back[2] == 0


@given(st.integers(25, 254), st.floats(1, 2.2), st.floats(-500, 0), st.floats(0, 500))
def test_nothing_clips_on_any_background(blank, gamma, low, high):
    shown = uniform(low, 0, high, side=1)
    mapping = mapping_for(shown, blank=blank, gamma=gamma)
    greys = mapping.to_pixels(shown[:].ravel().astype(float))
    assert greys[1] == pytest.approx(blank) and mapping.gain <= 1
    np.testing.assert_allclose(
        mapping.to_values(greys) * mapping.gain, np.array([low, 0, high]) * mapping.gain, atol=0.01
    )


def test_sets_share_one_contrast_scale(cli):
    white = re.search(r"--value-at-white (\d+)", cli("export", *TEXTURES, "--", "textures"))[1]
    cli("export", "displays", "tiles", "--value-at-white", white)
    assert pixels("tiles/00.png").max() == round(128 + 128 * 127 / int(white)) < 200
    assert f"--value-at-white {white} or more" in cli(
        "export", *TEXTURES, "--value-at-white", 128, "clipped", status=1
    )
    assert not Path("clipped").exists()
    assert mapping_for(uniform(128), uniform(-300, 10)).value_at_white == 300


def test_the_table_keeps_psychopys_rules(cli):
    """Those of ``importConditions``: headings are variables, and it evaluates text in brackets."""
    cli("export", "displays", "tiles")
    labels = {"2 way": np.array(["[print(1)]", "[a"]), "a-b": [1, 2], "a_b": [3, 4]}
    stimuli.export(StimulusSet(labels, uniform(1, 2).draw), "own")
    for folder in "tiles", "own":
        frame = pd.read_csv(f"{folder}/stimuli.csv", encoding="utf-8-sig")
        assert all(name.isidentifier() for name in frame)
    assert frame["label_2_way"].tolist() == ["'[print(1)]", "[a"]
    assert frame["a_b"].tolist() == [3, 4]
    assert stimuli.open_images("own").labels["label_2_way"].tolist() == ["[print(1)]", "[a"]


@given(st.lists(st.text("a_- 1é", max_size=3), unique=True))
def test_headings_are_distinct_variables(names):
    headings = to_headings(names)
    assert len(set(headings)) == len(names) and all(name.isidentifier() for name in headings)


@pytest.mark.parametrize(
    ("edit", "words"),
    [((",display_gamma", ",x"), "lost display_gamma"), (("2.2", "0"), "from 1 to 4")],
)
def test_a_table_that_lost_its_gamma_is_refused(tmp_path, edit, words):
    stimuli.export(uniform(1, 2), tmp_path, gamma=2.2)
    path = tmp_path / "stimuli.csv"
    path.write_text(path.read_text().replace(*edit))
    with pytest.raises(StimulusError, match=words):
        stimuli.open_images(tmp_path).picture(0)


def test_a_mapping_without_gamma_has_the_text_that_stored_digests_hold():
    assert repr(Mapping(128, 127)) == "Mapping(grey_at_zero=128, value_at_white=127)"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("shapes --degrees 3", 2, "go together"),
        ("shapes --aperture-degrees 3 --degrees 3 --ppd 9", 2, "does not apply without"),
        ("shapes --degrees 10 --ppd 60", 1, "4,395 pixels wide"),
        ("shapes --degrees 0 --ppd 60", 1, "a size of 1 to 2048"),
        ("shapes --degrees 1 --ppd 9 --aperture soft --aperture-degrees 0", 1, "aperture of 2"),
        ("boundary --degrees 0.1 --ppd 30", 1, "at this size in degrees, field"),
        ("boundary --textures 1 --blank 0", 1, "a lighter --blank"),
    ],
)
def test_what_cannot_be_shown_is_refused(cli, words, status, message):
    assert message in cli("export", *words.split(), "set", status=status)
    assert not Path("set").exists()
