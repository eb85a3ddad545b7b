import numpy as np
import pytest
import xarray as xr

from analysis.blur.coloured import unit_table
from analysis.blur.options import parse_colour
from analysis.colour import ColourStudy
from analysis.colour.recovery import recovery
from analysis.results.folder import Folder
from tests.analysis import made_up


@pytest.mark.slow
def test_colour_excites_unit_164(trained_results):
    grey, coloured = (Folder(trained_results).open(name) for name in ("blur", "colour"))
    found = recovery(grey, coloured, "conv2", 31)
    assert found["suppressed"][164] and not found["suppressed"][118]
    # The paper calls 164 a colour unit, whose border has a dark, reddish side. Some colour excites
    # nearly every unit, so the test is which ones lift it past the share that counts as none.
    peaks = coloured["maximum"].sel(size=31).isel(neuroid=164).max("blur")
    excites = peaks - grey["blank"].values[164] > 0.1 * found["suppression"][164]
    assert excites.sel(colour=["red on mean", "red on lime"]).all()
    assert not excites.sel(colour=["lime on mean", "lime on red"]).any()
    assert found["colour_maximum"][164] == peaks.sel(colour="red on lime")
    assert (found["responds"].sum(), found["suppressed"].sum()) == (26, 38)  # as the manual says


def test_the_papers_colours_give_the_papers_study(cli, small_file):
    cli(
        "blur",
        "--weights",
        small_file,
        "--size",
        31,
        "--layers",
        "Conv2,pool1",
        "--foreground",
        "shape",
        "--no-figures",
    )
    grey, coloured = (xr.load_dataset(f"results/{name}.nc") for name in ("blur", "colour"))
    assert grey["layer"].values[[0, -1]].tolist() == ["pool1", "conv2"]
    np.testing.assert_allclose(coloured["mean"][0], grey["mean"], atol=1e-2)
    np.testing.assert_allclose(parse_colour("255,0,0"), (132.32, -116.67, -104.01), atol=0.01)
    assert "expected a colour" in cli(
        "blur", "--weights", small_file, "--background", "300,0,0", status=1
    )


class Colorimeter:
    """Blue, green and red at the centre, and red in a corner."""

    layers, input_size = ("pixels",), 227

    def record(self, batch, layers):
        if batch.ndim == 3:
            return {"pixels": np.zeros((len(batch), 4))}
        return {"pixels": np.c_[batch[:, :, 113, 113], batch[:, 2, 0, 0]]}


def test_each_pair_of_colours_is_shown_under_its_own_name():
    pairs = [("red", "mean"), ("blue", "red")]
    result = ColourStudy(Colorimeter(), ["pixels"], [9, 31], pairs).measure()
    assert [rows["colour"] for rows in unit_table(result)][::2] == ["red on mean", "blue on red"]
    circle = result.sel(size=31, blur=0)
    blurred = result["maximum"].sel(colour="blue on red", blur=8)[:, 0]
    assert blurred.sel(size=9) < blurred.sel(size=31)
    assert circle["minimum"][0, 0] == pytest.approx(-104.01, abs=0.01)
    assert circle["maximum"][1, 0] == pytest.approx(255 - 104.01, abs=0.01)
    np.testing.assert_allclose(circle["mean"][:, 3], [0, 255 - 122.68], atol=0.01)
    made_up.assert_same_layout(made_up.blur({"a": 1}, colours=["red on mean"]), result)
