"""Fits to whole maps: against float64 versions, simulated neurons and real ones."""

import itertools
import signal
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from PIL import Image
from scipy import stats
from scipy.ndimage import gaussian_filter

import alexnet_np
import analysis
import hmax
from alexnet_np import InputError
from analysis.neurons import broad, compare, passes, ridge, twin
from tests.analysis.neurons.simulated import recovered, scattered, spikes
from tests.support import table

LAYERS = ["conv2", "conv3"]


def textures(count, side=48, seed=0):
    noise = gaussian_filter(
        np.random.default_rng(seed).normal(size=(count, side, side, 3)), (0, 1, 1, 0)
    )
    return np.uint8(np.clip(128 + 45 * noise / noise.std(), 0, 255))


def maps_of(net, images, layers):
    return net.forward(np.array([net.preprocess(image, "crop") for image in images]), layers)


def fitted(net, responses, images, layers=LAYERS, **options):
    return compare(net, responses, images, layers, recorded_axes="NS", **options)


@pytest.fixture(scope="module")
def images():
    return textures(150)


@pytest.fixture(scope="module")
def responses(small, images):
    """Two broad neurons, one on a single cell, one of noise, and one that never fires."""
    maps, rng = maps_of(small, images, ["relu2", "relu3"]), np.random.default_rng(1)
    drive = [
        maps["relu2"][:, :3, :12, 14:].mean(axis=(1, 2, 3)),
        maps["relu3"][:, 1:].mean(axis=(1, 2, 3)),
        maps["relu2"][:, maps["relu2"][:, :, 6, 20].std(axis=0).argmax(), 6, 20],
    ]
    clean = [*stats.zscore(drive, axis=1), np.zeros(len(images))]
    return np.vstack([10 + np.array(clean) + 0.2 * rng.normal(size=(4, len(images))), clean[3]])


@pytest.fixture(scope="module")
def fit(small, responses, images):
    return fitted(small, responses, images, image_degrees=10)


def naive_features(maps, smoothness, landmarks):
    """In float64, features whose products are the documented kernel. The first images train."""
    parts = []
    for whole in maps:
        side = whole.shape[2]
        fine = whole.astype(float).repeat(7, axis=2).repeat(7, axis=3)
        x = (
            fine.reshape(*whole.shape[:2], 7, side, 7, side)
            .mean(axis=(3, 5))
            .reshape(len(whole), -1, 49)
        )
        x -= x[:150].mean(axis=0)
        x /= np.sqrt((x[:150] ** 2).mean(axis=(0, 2), keepdims=True)).clip(1e-30)
        if smoothness:
            at = (np.array(list(itertools.product(range(7), repeat=2))) + 0.5) / 7
            prior = np.exp(-((at[:, None] - at) ** 2).sum(axis=2) / (2 * smoothness**2))
            values, vectors = np.linalg.eigh(prior)
            kept = values > 1e-3 * values.max()
            x = x @ (vectors[:, kept] * np.sqrt(values[kept]))
        x = x.reshape(len(x), -1)
        parts.append(x / np.sqrt((x[landmarks] ** 2).sum(axis=1).mean()))
    return np.hstack(parts)


def ridge_fits(gram, y, penalties):
    """From centred products (images, 150), each fit's left-out error and its new predictions."""
    for penalty in penalties:
        inverse = np.linalg.inv(gram[:150] + penalty * np.eye(150))
        hat = gram[:150] @ inverse + 1 / 150
        error = (((y - hat @ y) / (1 - np.diag(hat))) ** 2).sum()
        yield error, list(y.mean() + gram[150:] @ inverse @ (y - y.mean()))


@pytest.mark.parametrize("landmarks", [150, 100])
def test_a_broad_twin_is_the_float64_ridge_fit_with_the_least_left_out_error(
    small, responses, images, monkeypatch, landmarks
):
    monkeypatch.setattr(broad, "MOST_LANDMARKS", landmarks)
    fit, new, chosen = (
        fitted(small, responses[:2], images),
        textures(6, seed=5),
        broad.landmarks(150),
    )
    maps = maps_of(small, [*images, *new], ["relu2", "relu3"]).values()
    grams = []
    for smoothness in broad.SMOOTHNESSES:
        x = naive_features(maps, smoothness, chosen)
        x = x @ np.linalg.svd(x[chosen], full_matrices=False)[2].T  # within the landmarks' span
        grams.append(x @ x[:150].T)
    predicted = analysis.record(twin(fit), new)["neurons"].values
    for ours, y in zip(predicted.T, responses, strict=False):
        fits = (ridge_fits(gram, y, ridge.PENALTIES * np.trace(gram) / 150) for gram in grams)
        np.testing.assert_allclose(ours, min(itertools.chain(*fits))[1], atol=1e-4, rtol=0)


def test_a_narrow_twin_is_a_float64_fit_to_one_cell(small, fit, responses, images):
    cell, new, y = fit.isel(neuron=2), textures(6, seed=5), responses[2]
    x = maps_of(small, [*images, *new], "relu2")["relu2"][:, :, 6, 20].astype(float)
    x = (x - x[:150].mean(axis=0)) / x[:150].std(axis=0).clip(1e-30)
    fits = [new for _, new in ridge_fits(x @ x[:150].T, y, 12 * np.logspace(-3, 1, 5))]
    unit = x[:, int(cell["best_unit"])]
    fits.append(np.polyval(np.polyfit(unit[:150], y, 1), unit[150:]))
    predicted = analysis.record(twin(cell), new)["neurons"].values[:, 0]
    assert abs(np.array(fits) - predicted).max(axis=1).min() < 1e-4


def test_fields_lie_where_the_neurons_look(fit):
    broad_one, _, cell, *_ = (fit.isel(neuron=n) for n in range(5))
    # Conv2's cells are 8 pixels apart, and the first is centred on pixel 9.
    assert [float(cell[f"field_{name}"]) for name in ("x", "y", "sd")] == [169, 57, 51 / 6]
    assert (cell["best_x"], cell["best_y"], cell["ridge_layer"]) == (169, 57, "conv2")
    assert float(cell["field_x_deg"]) == pytest.approx(56 / 22.7)
    assert float(cell["field_y_deg"]) == pytest.approx(56 / 22.7)
    assert abs(broad_one["field_x"] - 169) < 16 and abs(broad_one["field_y"] - 53) < 16
    assert 20 < broad_one["field_sd"] < fit["field_sd"][1]


def test_poor_fits_are_named_and_unfitted_neurons_keep_their_place(fit):
    assert fit["trusted"].values.tolist() == [True, True, True, False, False]
    assert "too poor" in fit["note"][3].item() and "same for every" in fit["note"][4].item()
    predicted = analysis.record(twin(fit), textures(2))["neurons"]
    assert twin(fit).model.resize == "crop"
    assert predicted["neuron"].values.tolist() == list("01234") and not predicted[:, 4].any()


def test_no_choice_for_a_fold_depends_on_its_responses(small, fit, responses, images):
    test, changed = fit["fold"][0].values == 3, responses.copy()
    changed[:4, test] = 10 + 5 * stats.zscore(responses[[2, 0, 1, 2]][:, test], axis=1)
    before, after = (
        x["ridge_prediction"].values[:4] for x in (fit, fitted(small, changed, images))
    )
    np.testing.assert_allclose(before[:, test], after[:, test], atol=1e-4)
    assert abs(before - after).max() > 1


def test_scores_of_noise_average_zero(small, images):
    found = fitted(small, np.random.default_rng(2).normal(size=(150, 80)), images[:80], ["conv3"])
    for scores in found["r"], found["ridge_r"]:
        assert abs(scores.mean()) < 3.5 * scores.std() / np.sqrt(150)
    assert found["trusted"].sum() <= 1


@pytest.mark.slow
def test_many_passes_in_shards_give_the_fit_of_few(
    small, small_file, fit, responses, images, cli, monkeypatch
):
    monkeypatch.setattr(passes, "MOST_BYTES", 1)
    monkeypatch.setattr(passes, "_MOST_NEURONS", 2)
    np.save("rates.npy", responses), np.save("images.npy", images)
    words = "neurons", "rates.npy", "--recorded-axes", "NS", "--stimuli", "images.npy"
    words += "--layers", *LAYERS, "--image-degrees", 10, "--weights", small_file
    for shard in range(4):
        cli(*words, "--shard", f"{shard}/4")
    said = cli("merge", "results")
    merged, names = (
        analysis.load("results/neurons.nc"),
        ["ridge_r", "r", "layer_ridge_r", "field_sd"],
    )
    xr.testing.assert_allclose(merged[names], fit[names], atol=1e-4)
    assert "3 of 4 fits" in said and Path("results/figures/neurons-fields.png").exists()
    assert alexnet_np.load("results/twin.safetensors").model.sha256 == twin(merged).model.sha256
    assert [row["trusted"] for row in table("results/neurons.csv")][3:] == ["False", ""]
    np.save("images.npy", np.concatenate([images[:1], images[1:2] // 2, images[2:]]))
    assert "pictures" in cli(*words, status=1)


def test_a_stopped_fit_repeats_no_pass(small, responses, images, tmp_path, monkeypatch):
    run, kinds = passes.run, []

    def stopping(work, *others):
        kinds.append("narrow" if work.neurons else "broad")
        if len(kinds) == 2:
            signal.raise_signal(signal.SIGTERM)
            pytest.fail("the pass went on")
        return run(work, *others)

    monkeypatch.setattr(passes, "run", stopping)
    study = analysis.neurons.NeuronStudy(small, responses, images, "conv3", recorded_axes="NS")
    with pytest.raises(KeyboardInterrupt):
        study.measure(tmp_path, figures=False)
    assert study.measure(tmp_path, figures=False)["ridge_r"].count() == 4
    assert kinds == ["broad", "narrow", "narrow"]


def test_neurons_may_have_seen_different_images(small, fit, responses, images):
    gaps = responses[:3].copy()
    gaps[0, :60], gaps[1, ::20], gaps[2, 15:] = np.nan, np.nan, np.nan
    found = fitted(small, gaps, images)
    assert found["fold"].max("stimulus").values.tolist() == [4, 4, 2]
    np.testing.assert_allclose(found["ridge_r"][:2], fit["ridge_r"][:2], atol=0.15)
    assert np.isnan(found["ridge_prediction"][0, :60]).all()


def test_the_twin_shows_images_as_the_fit_did(small, responses, images):
    placed = {"size": 100, "offset": (20, -10), "blank": 90, "aperture": "soft"}
    y = analysis.record(small, images, "relu2", maps=True, **placed)["relu2"].values
    y = y[:, y[:, :, 14, 15].std(axis=0).argmax(), 14, 15]
    found = fitted(small, [y], images, image_degrees=5, **placed)
    predicted = analysis.record(twin(found), images[:9])["neurons"].values[:, 0]
    np.testing.assert_allclose(predicted, y[:9], atol=1e-4 * y.max())
    assert float(found["field_x_deg"][0]) == pytest.approx((129 - 133) / 20)
    assert float(found["field_y_deg"][0]) == pytest.approx((123 - 121) / 20)


def test_degrees_are_those_of_the_whole_image_however_it_is_cropped(small, fit, responses, images):
    wide = np.pad(images, ((0, 0), (0, 0), (24, 24), (0, 0)))
    found = fitted(small, responses, wide, image_degrees=20)
    np.testing.assert_allclose(found["field_x_deg"][2], fit["field_x_deg"][2])
    with pytest.raises(InputError, match="no one size in degrees"):
        fitted(small, responses, wide, image_degrees=20, resize="antialias")


class Blocks:
    """A model of a user's own, whose maps are the means of blocks of 8 pixels."""

    layers, input_size = ("blocks",), 48

    def maps(self, batch, layers):
        return {"blocks": batch.reshape(-1, 3, 6, 8, 6, 8).mean(axis=(3, 5))}

    def record(self, batch, layers):
        return {"blocks": self.maps(batch, layers)["blocks"][..., 3, 3]}


def test_other_models_are_fitted_alike_and_say_why_they_have_no_twin(images):
    found = fitted(Blocks(), [images[:, 8:16, 32:40, 1].mean(axis=(1, 2))], images, None)
    assert (found["field_x"], found["field_y"], found["best_unit"]) == (35.5, 11.5, 1)
    assert found["ridge_r"] > 0.999
    with pytest.raises(InputError, match="this model is not one"):
        twin(found)
    grey = images[:60, :, :, 0]
    found = fitted(
        hmax.HMAX(), [hmax.HMAX().forward(grey, "c1")["c1_band1"][:, 2, 1, 5]], grey, None
    )
    assert (found["ridge_layer"], found["best_unit"]) == ("c1_band1", 2) and found["r"] > 0.999


@pytest.mark.slow
def test_a_control_is_fitted_as_the_network_is(small, responses, images):
    def study(net):
        return analysis.neurons.NeuronStudy(net, responses[:2], images, "conv2", recorded_axes="NS")

    among = study(small).measure(controls=1)["controls_explained"].sel(controls_kind="shuffled")
    alone = study(small.control("shuffled", 0)).measure()["explained"]
    assert among.item() == pytest.approx(alone.item())


def test_a_model_that_saw_no_difference_gives_no_fit_and_no_twin(small, responses, images):
    unseen = images[:20].repeat(5, axis=1).repeat(5, axis=2)[:, :227, :227].copy()
    unseen[:, 8:], unseen[:, :, 8:] = 0, 0  # the aperture hides the corner that is left
    found = fitted(small, responses[:2, :20], unseen, aperture="hard")
    assert not found["ridge_r"].count() and "responded alike" in found["note"].values[0]
    with pytest.raises(InputError, match="no neuron has a fit"):
        twin(found)


def test_fits_are_compared_neuron_by_neuron(small, responses, images, cli):
    rates = responses[[0, 1, 2, 0, 1, 2]] + np.random.default_rng(0).normal(size=(6, 150))

    def scores(out, y, layer):
        study = analysis.neurons.NeuronStudy(small, y, images, layer, recorded_axes="NS")
        return study.measure(out, figures=False)["ridge_r"].values

    first, second = scores("a", rates, "conv3"), scores("b", rates, "conv2")
    assert "Wilcoxon" in cli("compare", "a", "b", "--out", "both")
    (row,) = table("both/compare-fits.csv")
    assert float(row["p"]) == pytest.approx(stats.wilcoxon(first, second).pvalue)
    assert float(row["gain"]) == pytest.approx((second - first).mean())
    assert Path("both/figures/compare-fits.png").exists()
    cli("report", "both")
    scores("c", rates + 1, "conv3")
    assert "responses differ" in cli("compare", "a", "c", "--out", "other", status=1)
    assert "one fit" in cli("compare", "a", "--out", "other", status=1)


@pytest.fixture(scope="module")
def alexnet(shared):
    return alexnet_np.load(shared / "networks" / "torchvision-alexnet-features.safetensors")


@pytest.fixture(scope="module")
def photos(shared):
    paths = sorted((shared / "photos").glob("*.jpg"))
    return np.array([Image.open(path).convert("RGB").resize((112, 112)) for path in paths])


@pytest.mark.slow
def test_scattered_neurons_are_found_and_their_twins_have_their_tuning(alexnet, photos):
    rates, truths = scattered(alexnet, photos, ["conv1", "conv2", "conv3", "conv4", "conv5"], 40)
    found = compare(alexnet, spikes(rates, 5), photos, recorded_axes="NST")
    assert found["ridge_r_norm"].mean() > 0.9 and recovered(alexnet, found, truths).mean() >= 0.9
    # These are single units of conv2, each with a twin off the centre.
    chosen = found.isel(neuron=[2, 12, 22, 32])
    assert ((chosen["field_x"] != 111) | (chosen["field_y"] != 111)).all()
    units = {"layer": "relu2", "unit": chosen["best_unit"].values.tolist()}
    for study, name in (
        (lambda net, layer: analysis.blur.BlurStudy(net, layer, [31]), "b_max"),
        (analysis.gratings.GratingStudy, "orientation"),
    ):
        source = study(alexnet, "relu2").measure().sel(units)
        np.testing.assert_allclose(
            study(twin(chosen), None).measure()[name], source[name], atol=0.5
        )


@pytest.mark.slow
def test_the_similarity_of_a_layers_own_units_is_highest_in_that_layer(trained, photos):
    units = analysis.record(trained, photos[:200], "relu1")["relu1"].values[:, :48]
    found = fitted(trained, units.T, photos[:200], ["conv1", "conv2"])
    assert found["rsa"].sel(model_layer="conv1") > found["rsa"].sel(model_layer="conv2") + 0.2


@pytest.mark.slow
@pytest.mark.parametrize(("day", "axes", "bar"), [(190923, "NS", 0.65), (210325, "NST", 0.61)])
def test_real_v4_neurons_are_predicted(alexnet, shared, day, axes, bar):
    home = shared / "recordings"
    found = compare(
        alexnet, home / f"responses_{day}.npy", home / f"images_{day}.zip", recorded_axes=axes
    )
    assert found["ridge_r"].median() >= bar
