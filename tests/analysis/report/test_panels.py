"""The general panels draw a unit's own data, on a sheet and in the browser."""

import numpy as np
import pytest
import xarray as xr
from PIL import Image

from analysis import registry
from analysis.registry import Entry
from analysis.report import contents
from analysis.report.experiment import Experiment
from analysis.report.panels import (
    Column,
    Curve,
    Icons,
    Line,
    Maps,
    Panel,
    Pictures,
    PictureSet,
    Strip,
    Texts,
)
from analysis.report.sheet import sheet
from analysis.results.folder import Folder
from analysis.results.provenance import Provenance
from analysis.results.units import neuroids

UNITS = 11
EACH = np.arange(UNITS)


def shade(unit, band, place):
    return 15 * unit + 40 * band + 20 * place


def flat(level):
    return np.full((20, 20, 3), level, np.uint8)


def made_up():
    bands = "upper", "lower"
    picture_set = PictureSet(
        "made-up",
        dict.fromkeys(bands, 20),
        places=3,
        draw=lambda unit: {
            name: np.array([flat(shade(unit, band, place)) for place in range(3)])
            for band, name in enumerate(bands)
        },
        prepare=lambda: None,
        usual=[1, 9, 10],
    )
    curve = Curve(
        [f"unit {unit}" for unit in EACH],
        ["a", "b", "c"],
        "Letter",
        [Line("line", np.c_[EACH, 0 * EACH, -EACH])],
        span=("span", np.c_[-EACH, -EACH, -EACH], np.c_[EACH, EACH, 2 * EACH]),
    )
    rows = [
        Texts(
            "text", [[f"a:{(unit + place) % UNITS}" for place in range(3)] for unit in EACH], True
        ),
        Maps(
            "map",
            np.broadcast_to([[2.0, -1.0]], (UNITS, 3, 1, 2)) * (EACH + 1)[:, None, None, None],
        ),
        Icons("icon", EACH[:, None] + np.arange(3), lambda key: flat(10 * key)),
        Pictures("upper", picture_set, "upper"),
        Pictures(
            "lower", picture_set, "lower", np.broadcast_to([0.1, 0.2, 0.5, 0.9], (UNITS, 3, 4))
        ),
    ]
    return Panel("Made up", [curve, Strip(rows)], [f"note {unit}" for unit in EACH])


def test_a_sheet_draws_the_units_own_data():
    figure = sheet("A #9", [made_up()], 9)
    curve, strip = figure.axes
    assert (curve.get_title(), curve.get_xlabel()) == ("unit 9", "Letter")
    assert curve.lines[-1].get_ydata().tolist() == [9, 0, -9]
    assert [bar[:, 1].tolist() for bar in curve.collections[0].get_segments()] == [
        [-9, 9],
        [-9, 9],
        [-9, 18],
    ]
    assert [text.get_text() for text in strip.texts[:3]] == ["a:9", "a:10", "a:0"]
    assert strip.images[0].get_array().tolist() == [[1, -0.5]]
    assert [image.get_array()[0, 0, 0] for image in strip.images[3:]] == [
        *(90, 100, 110),
        *(shade(9, band, place) for band in (0, 1) for place in range(3)),
    ]
    left, right, bottom, top = strip.images[-1].get_extent()
    box = (strip.patches[-1].get_bbox().get_points() - [left, top]) / [right - left, bottom - top]
    np.testing.assert_allclose(box, [[0.2, 0.1], [0.9, 0.5]])
    assert "note 9" in [text.get_text() for text in figure.texts]


@pytest.fixture
def folder(cli, monkeypatch):
    """Two experiments, each with a measure called r."""

    def declare(sign):
        class MadeUp(Experiment):
            title = "Made up"

            def columns(self, layer, results):
                for gain in 1, 10:
                    yield Column("r", sign * gain * EACH, ("gain", gain))
                yield Column("kind", EACH % 3, choices={"0": [0], "others": [1, 2]})

            def panels(self, layer, results):
                return [made_up()] if sign > 0 else []

        return MadeUp()

    experiments = {"one": declare(1), "two": declare(-1)}
    monkeypatch.setattr(registry, "EXPERIMENTS", tuple(map(Entry, experiments)))
    monkeypatch.setattr(contents, "experiment_of", experiments.get)
    found, provenance = Folder("results"), Provenance({}, {"weights": "made up"})
    result = xr.Dataset(coords=neuroids({"a": UNITS}), attrs=provenance.attributes())
    for name in experiments:
        with found.saving(name, provenance) as file:
            file.write(result.to_netcdf(engine="h5netcdf"))
    cli("report", "results")
    return found.path


def test_the_atlas_draws_the_units_own_data(folder, page, tmp_path):
    page.goto((folder / "index.html").as_uri() + "#a:10")
    page.wait_for_function("[...document.images].filter(i => i.naturalWidth).length === 9")
    page.screenshot(path=tmp_path / "page.png", full_page=True)
    shot = np.asarray(Image.open(tmp_path / "page.png").convert("RGB")).astype(int)

    def colour(element, across=0.1):
        box = element.bounding_box()
        return shot[round(box["y"] + 0.8 * box["height"]), round(box["x"] + across * box["width"])]

    tiles = [colour(tile)[0] for tile in page.locator(".tile").all()]
    expected = [shade(10, band, place) for place in range(3) for band in (0, 1)]
    np.testing.assert_allclose(tiles, expected, atol=2)
    assert [colour(icon)[0] for icon in page.locator(".rank > img").all()] == [100, 110, 120]
    positive, negative = (colour(page.locator("canvas").first, across) for across in (0.2, 0.8))
    assert positive.argmax() == 0 and negative.argmax() == 2 and positive.min() < negative.min()
    assert page.locator(".rank a").all_inner_texts() == ["a:10", "a:0", "a:1"]
    assert "top:10%;left:20%;height:40%" in page.locator(".tile i").first.get_attribute("style")
    points = [p.split(",") for p in page.get_attribute("polyline", "points").split()]
    (_, first), (_, middle), (_, last) = np.array(points, float)
    assert first < middle < last and middle - first == pytest.approx(last - middle)  # y runs down
    assert all(words in page.inner_text("#view-unit") for words in ("unit 10", "note 10"))
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    page.wait_for_selector("text=--pictures a:8")


def test_measures_are_named_within_their_experiment(folder, page):
    page.goto((folder / "index.html").as_uri() + "#atlas")
    page.select_option("#two-kind", "others")
    page.select_option("#given-gain", "10")
    rows = [row.split() for row in page.locator("#units tbody tr").all_inner_texts()]
    assert rows == [
        [f"a:{n}", str(10 * n), str(n % 3), str(-10 * n), str(n % 3)] for n in EACH if n % 3
    ]


def test_pictures_are_added_to_those_that_are_drawn(folder, cli):
    cli("report", "results", "--pictures", "a:2")
    names = sorted(path.name for path in (folder / "atlas").glob("*.jpg"))
    assert names == ["made-up-0-06.jpg", "made-up-1-06.jpg"]
    assert "units 0 to 10, not 11" in cli("report", "results", "--pictures", "a:11", status=1)
