"""The study's numbers, against each lesioned network run whole and SciPy's statistics."""

import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import alexnet_np
import analysis
import stimuli
from alexnet_np import InputError
from analysis.lesion import LesionStudy, figures, matching, measures
from analysis.lesion import study as lesion_study
from analysis.results.folder import Folder
from analysis.running import runner, shards
from tests.support import assert_close, pixels
from weights import Graph

UNITS = {"conv2": [1, 7], "fc6": [4]}
CLASSES = np.array([0, 3, 3, 5, 1, 3, 6, 0])


@pytest.fixture(scope="module")
def photos():
    return np.uint8(pixels(8, 12, 12, 3) * np.linspace(0.2, 1, 8)[:, None, None, None])


@pytest.fixture(scope="module")
def batch(small, photos):
    return np.array([small.preprocess(photo) for photo in photos])


@pytest.fixture(scope="module")
def result(small, photos):
    study = LesionStudy(small, stimuli.open_images(photos), UNITS, CLASSES, hold="mean", random=9)
    study.batch = 3
    return study.measure()


def lesioned(net, result, number):
    own, units = result.isel(lesion=number), {}
    rows = (own[name].values for name in ("lesioned_layer", "lesioned_unit", "held_at"))
    for layer, unit, value in zip(*rows, strict=True):
        units.setdefault(layer, {})[unit] = value
    return net.lesion(units)


def test_units_are_held_at_the_mean_of_what_they_pass_on(small, batch, result):
    maps = small.forward(batch, ["relu2", "relu6"])
    conv2, fc6 = maps["relu2"].mean(axis=(0, 2, 3)), maps["relu6"].mean(axis=0)
    units = result["lesioned_unit"].values
    assert units[0].tolist() == [1, 7, 4] and len(np.unique(units, axis=0)) > 5
    for name in "held_at", "activity":
        assert_close(result[name].values, np.hstack([conv2[units[:, :2]], fc6[units[:, 2:]]]))


def test_a_layer_that_is_read_unrectified_keeps_its_sign(small):
    assert matching.is_rectified(small, "conv2") and not matching.is_rectified(small, "fc8")
    found = matching.mean_and_activity(np.array([[[[-3.0, 1.0]]]]), rectified=False)
    assert found.ravel().tolist() == [-1, 2]


def test_every_measure_is_that_of_the_lesioned_networks(small, batch, result):
    intact = small.forward(batch, ["conv3", "fc8"])
    found = [lesioned(small, result, n).forward(batch, ["conv3", "fc8"]) for n in range(10)]
    assert list(dict.fromkeys(result["layer"].values)) == ["conv3", "fc8"]
    for layer, axes in ("conv3", (0, 2, 3)), ("fc8", 0):
        rms = [np.sqrt(((own[layer] - intact[layer]) ** 2).mean(axis=axes)) for own in found]
        changes = rms / intact[layer].std(axis=axes)
        assert_close(result["changes"].values[result["layer"] == layer].T, changes, 1e-3)
        assert_close(
            result["effects"].sel(measure=f"median change in {layer}"), np.median(changes, 1), 1e-3
        )
    scores = np.array([own["fc8"] for own in (intact, *found)], float)
    logs = special.log_softmax(scores, axis=2)[:, range(8), CLASSES]
    predicted, losses = scores.argmax(axis=2), logs[0] - logs[1:]
    accuracy = (predicted == CLASSES).mean(axis=1)
    by_class = np.array([losses[:, c == CLASSES].mean(axis=1) for c in (0, 1, 3, 5, 6)])
    expected = {
        "accuracy lost": accuracy[0] - accuracy[1:],
        "predictions changed": (predicted[1:] != predicted[0]).mean(axis=1),
        "log probability lost": losses.mean(axis=1),
        "largest loss of a class": by_class.max(axis=0),
        "largest loss of an image": losses.max(axis=1),
    }
    for name, values in expected.items():
        at = result.sel(measure=name)
        assert_close(at["effects"].values, values)
        assert float(at["effect_p"]) == (values >= values[0]).mean()
        assert float(at["excess"]) == pytest.approx(values[0] - values[1:].mean(), abs=1e-4)
    assert_close(result["image_loss"].values, losses[0])
    assert_close(result["class_loss_random_high"].values, by_class[:, 1:].max(axis=1))


def test_a_stopped_study_resumes_unless_its_lesions_would_differ(small, photos, result, tmp_path):
    def study(values):
        images = stimuli.open_images(values)
        job = LesionStudy(small, images, UNITS, CLASSES, hold="mean", random=9)
        job.batch = 3
        return job

    folder, job = Folder(tmp_path), study(photos)
    shard = shards.Shard(shards.path_of(folder, "lesion", 0, 1), job.provenance, job.length)
    job.begin(shard)
    next(job.advance(shard))
    shard.save()
    assert "random lesions" in study(255 - photos // 8).changed(shard.notes, range(0))
    resumed, computed = study(photos), []
    resumed.compute = lambda items: computed.extend(items) or job.compute(items)
    runner.run(resumed, folder)
    assert 0 < shard.done <= 3 and sorted(computed) == [*range(shard.done, 8)]
    xr.testing.assert_allclose(analysis.load(folder.file("lesion")), result, rtol=1e-6)


def test_accuracy_and_intervals_of_made_up_outcomes():
    """Of 400 images, the intact network gets 300 right, the lesion 200, and random ones 280."""
    rows = np.zeros(400, measures.outcome_type(3))
    rows["intact"][300:], rows["predicted"][200:, 0], rows["predicted"][280:, 1:] = 1, 1, 1
    design = measures.Design(*np.zeros((3, 3, 1)))
    sums = measures.Sums(np.zeros(2), np.array([0, 1600.0]), np.full((3, 2), 400.0))
    settings = {"units": {"conv1": [0]}, "classes": "given"}
    found = measures.result(settings, design, {"fc": 2}, sums, rows, ["x"] * 400, None)
    assert (found["right_intact"].item(), found["right_lesioned"].item()) == (300, 200)
    np.testing.assert_array_equal(found["change"], [np.nan, 0.5])  # the first unit is constant
    assert float(found["effect"].sel(measure="median change in fc")) == 0.5
    at = found.sel(measure="accuracy lost")
    assert float(found["effect"].sel(measure="predictions changed")) == 0.25
    for name, share in ("effect", 0.25), ("excess", 0.2):
        ends = np.divide(stats.binom.interval(0.95, 400, share), 400)
        ours = [float(at[name + ending]) for ending in ("", "_low", "_high")]
        assert ours == pytest.approx([share, *ends], abs=0.006)


def test_random_lesions_match_in_activity_and_give_an_exact_p():
    rng = np.random.default_rng(0)
    activity = rng.lognormal(size=160)
    order = stats.rankdata(activity) - 1
    chosen = np.argsort(activity)[[0, 90, 91, 150]]
    drawn = matching.matched_units(activity, chosen, 200, rng)
    assert (order[drawn] // 8 == order[chosen] // 8).all()
    assert all(len(set(units)) == 4 for units in drawn) and len(np.unique(drawn)) == 24
    # Active units are chosen more often and matter more, but are not otherwise special.
    significant = []
    for _ in range(600):
        harm = activity * rng.lognormal(size=160)
        chosen = rng.choice(np.argsort(activity)[80:], 10, replace=False)
        random = harm[matching.matched_units(activity, chosen, 9, rng)].sum(axis=1)
        significant.append(harm[chosen].sum() > random.max())
    assert stats.binomtest(sum(significant), 600, 0.1).pvalue > 0.01


def test_the_figures_show_the_result(result):
    axes = figures.effects(result).axes
    at = result.sel(measure="log probability lost")
    random, _, chosen = axes[2].collections
    assert_close(random.get_offsets()[:, 1], at["effects"].values[1:])
    assert chosen.get_offsets()[0, 1] == pytest.approx(float(at["effect"]))
    assert axes[2].get_ylabel() == "Log probability lost (nats)"
    units, worst = figures.most_affected(result).axes[2], result.isel(result["change"].argmax(...))
    assert units.get_yticklabels()[0].get_text() == f"{worst.layer.item()}:{worst.unit.item()}"
    assert units.collections[1].get_offsets()[0, 0] == pytest.approx(float(worst["change"]))


def test_without_a_classifier_only_the_deeper_units_are_compared(small, photos):
    short = alexnet_np.Network(Graph(small.up_to("conv3"), "short"))
    images = stimuli.open_images(photos)
    found = LesionStudy(short, images, {"pool1": [2]}, random=2).measure()
    assert "image" not in found.dims and found["change"].max() > 0 and not found["held_at"].any()
    with pytest.raises(InputError, match="ends at conv3, so it has no classes"):
        LesionStudy(short, images, {"conv1": [2]}, CLASSES)


def test_classes_that_count_from_one_are_refused(small, photos, batch):
    net = small.lesion({"fc8": {6: -1e4}})  # so that 1 more than any prediction is a class too
    predicted, images = net.forward(batch, "fc8")["fc8"].argmax(axis=1), stimuli.open_images(photos)
    with pytest.raises(InputError, match="seem to count from 1"):
        LesionStudy(net, images, UNITS, predicted + 1, random=1).measure()
    found = LesionStudy(net, images, UNITS, predicted, random=1).measure()
    assert found["right_intact"].sum() == 8


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"classes": CLASSES[:7]}, "each of 8 images"),
        ({"classes": CLASSES + 1}, "has the class 7, and the network's classes run from 0 to 6"),
        ({"units": {"fc8": [0]}}, "no layer with weights above"),
        ({"layers": ["conv1"]}, "layers above the lesion in conv2 and fc6, got conv1"),
        ({"images": stimuli.open_images(pixels(1, 12, 12, 3))}, "two or more images"),
        ({"units": {"conv2": {1: 5.0}}}, "without values"),
        ({"hold": "median"}, "one of zero, mean"),
    ],
)
def test_refusals(small, photos, change, words):
    with pytest.raises(InputError, match=words):
        LesionStudy(small, **{"images": stimuli.open_images(photos), "units": UNITS} | change)


def test_a_small_set_is_read_once_with_the_same_result(small, photos, result, monkeypatch):
    def measured(kept_bytes):
        monkeypatch.setattr(lesion_study, "_KEPT_BYTES", kept_bytes)
        images = stimuli.open_images(photos)
        study = LesionStudy(small, images, UNITS, CLASSES, hold="mean", random=9)
        study.batch, inputs, seen = 3, study._inputs, []
        study._inputs = lambda indices: seen.extend(indices) or inputs(indices)
        xr.testing.assert_identical(study.measure(), result)
        return sorted(seen)

    assert measured(1 << 30) == [*range(8)]
    assert measured(0) == sorted(2 * [*range(8)])


def test_a_site_may_lie_above_all_that_is_compared(small, photos):
    net = alexnet_np.Network(Graph(small.model.layers[:9], "to conv3"))
    units = {"conv1": [1], "conv3": [2]}
    found = LesionStudy(net, stimuli.open_images(photos), units, layers=["conv2"], random=1)
    assert set(found.measure()["layer"].values) == {"conv2"}
