import numpy as np
import pytest
import xarray as xr

import alexnet_np
import hmax
from analysis.gratings import GratingStudy
from analysis.gratings.experiment import EXPERIMENT
from analysis.gratings.study import _Search
from analysis.results.units import in_layer
from tests.analysis.fields.cells import SIDE, Cortex, Gabor, one_layer

CENTRED = [Gabor(0, 0.125, 4), Gabor(37, 0.1, 5), Gabor(90, 0.2, 3), Gabor(172, 0.3, 2)]
GABORS = [*CENTRED, Gabor(60, 0.1, 3, 6, -4), Gabor(128, 0.16, 2.5, -5, 7)]


def stated(name, gabors=GABORS):
    return np.array([getattr(gabor, name) for gabor in gabors])


def apart(a, b):
    return abs((np.asarray(a) - b + 90) % 180 - 90)


@pytest.fixture(scope="module")
def cortex():
    return GratingStudy(Cortex(GABORS), dict.fromkeys(Cortex.layers, SIDE)).measure()


@pytest.mark.parametrize("layer", Cortex.layers)
def test_gabor_cells_give_back_their_tuning(cortex, layer):
    at = in_layer(cortex, layer)
    # Off the centre, 8 phases move a simple cell's F0 by up to 8%, and so its peak by up to 0.41
    # of its spectrum's SD.
    ripple = 0.41 / (2 * np.pi * stated("sd") * stated("frequency"))
    is_moved = (stated("right") != 0) & (layer == "simple")
    turn = apart(at["orientation_deg"], stated("orientation"))
    assert (turn < np.where(is_moved, np.degrees(ripple), 1)).all()
    shift = abs(at["frequency_cpp"] / stated("frequency") - 1)
    assert (shift < np.where(is_moved, ripple, 0.015)).all()
    assert (apart(at["best_orientation_deg"], stated("orientation")) <= 8).all()
    np.testing.assert_allclose(at["c50"], 0.5, atol=1e-3)
    assert (at["suppression"] < 0.01).all() and at["summation_diameter"].isnull().all()
    centred, sd = at.isel(neuroid=slice(4)), stated("sd", CENTRED)
    # The spectrum is a Gaussian of SD 1 / (2 pi sd), and 95% of the envelope lies within 2.45 sd.
    f, half = stated("frequency", CENTRED), np.sqrt(-2 * np.log(0.707)) / (2 * np.pi * sd)
    expected = 100 * (f - half) / (f + half)
    np.testing.assert_allclose(centred["frequency_bandwidth"], expected, rtol=0.02)
    steps = 2 * np.log2(centred["saturating_diameter"] / (2 * np.sqrt(-2 * np.log(0.05)) * sd))
    assert (steps > -0.1).all() and (steps < 1.1).all()


def test_f1_f0_tells_simple_cells_from_complex(cortex):
    simple, energy = (in_layer(cortex, layer) for layer in Cortex.layers)
    assert (simple["f1_f0"] >= 1.53).all() and (simple["f1_f0"] <= 1.66).all()
    assert (simple["best_phase_deg"][:3] == 0).all()
    assert (energy["f1_f0"] < 1e-3).all() and energy["best_phase_deg"].isnull().all()


class Surrounded(Cortex):
    """An energy cell, divided by the energy beyond 6 pixels; and one that only a spot drives."""

    layers = ("cells",)

    def record(self, batch, layers):
        distance = np.hypot(*np.ogrid[-20:21, -20:21])
        surround = (batch[:, distance > 6] ** 2).mean(axis=1, keepdims=True)
        divided = super().record(batch, layers)["complex"] / (1 + surround / 1000)
        is_spot = (batch.min(axis=(1, 2)) >= 0) & (batch[:, 20, 21] > 99) & (surround[:, 0] == 0)
        is_spot &= batch[:, 21, 20] > 99
        return {"cells": np.column_stack([divided, 100 * is_spot * (batch[:, 21, 21] > 99)])}


def test_a_surround_gives_suppression_and_a_summation_field():
    found = GratingStudy(Surrounded([Gabor(45, 0.177, 2.5)]), {"cells": SIDE}).measure()
    cell, spot = (found.isel(neuroid=unit) for unit in (0, 1))
    # The largest disc fills the surround, whose mean square is then 5,000. A disc of 10.25 pixels
    # misses it, and holds 88% of the envelope.
    assert cell["summation_diameter"] == 10.25
    assert cell["suppression"] == pytest.approx(1 - 1 / 6 / 0.88, abs=0.01)
    assert cell["contrast_diameter"] == pytest.approx(SIDE / 8**0.5)
    size_curve = cell["diameter_tuning"].sel(diameter=8**-0.5, method="nearest")
    assert cell["contrast_tuning"].sel(contrast=1) == size_curve
    assert spot["f0"] == 0 and not spot["frequency_tuning"].any() and spot["suppression"].isnull()


def test_a_silent_or_flat_unit_gets_missing_values():
    distance = np.hypot(*np.ogrid[-5:6, -5:6])
    edge, ring = np.sign(np.arange(11) - 5) + 0 * distance, np.exp(-(distance**2) / 4)
    filters = [edge, edge, ring, 0 * edge, 0 * edge, edge, 1e-9 * edge]
    found = GratingStudy(one_layer(filters, [0, 2e4, 0, 0, 7, -2e4, 0]), "conv1").measure()
    for name, values in found.drop_vars(["field", "blank"]).items():
        silent = values.isel(neuroid=slice(3, None))
        assert (not silent.any()) if name == "f0" or values.ndim == 2 else silent.isnull().all()
    # A spontaneous rate hides no tuning, and a round field has no orientation.
    np.testing.assert_array_equal(found["orientation_deg"][:3], [90, 90, np.nan])
    assert found["f1_f0"][1] == pytest.approx(float(found["f1_f0"][0]), abs=1e-4)
    assert found["circular_variance"][2] > 0.99 and found["best_orientation_deg"][2].isnull()


def test_conv1s_tuning_agrees_with_its_filters_spectra(trained):
    found = GratingStudy(trained, "conv1").measure()
    grey = trained.model.layers[0].weights.sum(axis=1)
    spectra = abs(np.fft.fft2(grey, (256, 256))).reshape(96, -1)
    down, right = (f.ravel() for f in np.meshgrid(*[np.fft.fftfreq(256)] * 2, indexing="ij"))
    peak = (spectra * (np.hypot(down, right) <= 0.5)).argmax(axis=1)
    frequency = np.hypot(down, right)[peak]
    stripes = np.degrees(np.arctan2(-down, right))[peak] + 90
    errors = apart(found["orientation_deg"], stripes)
    octaves = abs(np.log2(found["frequency_cpp"].values / frequency))
    assert np.mean(errors < 7.5) > 0.9 and np.mean(octaves < 0.25) > 0.9
    # The rest have a broad or a double peak. At our grating, the spectrum is as high within the
    # 8% that the phases can hide.
    angle, cycles = np.radians(found["orientation_deg"].values), found["frequency_cpp"].values
    rows, columns = (np.rint(-256 * cycles * own(angle)).astype(int) for own in (np.cos, np.sin))
    heights = spectra.reshape(96, 256, 256)[range(96), rows, columns] / spectra[range(96), peak]
    assert np.median(heights) > 0.99 and np.mean(heights > 0.92) > 0.95
    # F0 is a sinusoid's amplitude over pi, within 8 phases' error and the steps of the grid.
    ratio = (found["f0"] - found["blank"].clip(max=0) / 2) / (100 * spectra.max(axis=1) / np.pi)
    assert np.median(ratio) == pytest.approx(1, abs=0.05)


@pytest.mark.slow
def test_hmaxs_s1_has_its_four_orientations_and_a_frequency_for_each_size():
    found = GratingStudy(hmax.HMAX(), "s1").measure()
    assert apart(found["orientation_deg"], np.tile([0, 45, 90, 135], 12)).max() < 1
    # A Gaussian's second derivative peaks at sqrt(2) / (2 pi sigma), and sigma is size / 4.
    expected = np.sqrt(2) / (2 * np.pi * np.repeat(hmax.SIZES, 4) / 4)
    assert abs(np.log2(found["frequency_cpp"] / expected)).max() < 0.5
    # It takes the absolute value, so it answers twice in a cycle, and it ignores contrast.
    assert found["f1_f0"].max() < 1e-3 and found["f2_f0"].min() > 0.58
    assert found["c50"].isnull().all()
    assert (
        f"F2/F0 is {found['f2_f0'].median():.2f} in s1." in [*EXPERIMENT.summary(found, None)][-1]
    )


def test_lower_contrasts_of_the_best_gratings_alone_give_the_result_of_all(small, monkeypatch):
    shown, record = [], small.record

    def counting(batch, *arguments, **keywords):
        shown.append(len(batch))
        return record(batch, *arguments, **keywords)

    monkeypatch.setattr(small, "record", counting)
    alexnet_np.set_threads(1)
    study = GratingStudy(small, ["conv2"])
    chosen, few = study.measure(), sum(shown)
    monkeypatch.setattr(_Search, "_choose", lambda search: None)
    xr.testing.assert_identical(chosen, GratingStudy(small, ["conv2"]).measure())
    assert chosen["contrast_tuning"].notnull().all() and chosen["contrast_tuning"].any()
    assert few < 0.6 * (sum(shown) - few)
