"""Trained deep layers against an independent trial, whose figures are in shared/networks."""

from collections import Counter

import numpy as np
import pytest

import alexnet_np
import analysis
from analysis.boundary import BoundaryAssay
from tests.support import PROGRAM, run, table

# By layer: the percentages of units with b_max 0 and 32, and the numbers of lax and strict units.
SIBLING = {"conv3": (45, 17, 85, 48), "conv4": (54, 7, 108, 34), "conv5": (38, 39, 24, 10)}
TORCHVISION = {"conv3": (43, 22, 43, 30), "conv5": (55, 5, 47, 30)}
RESNET_18 = {"res3b": (53, 0, 31, 1), "res4a": (41, 4, 97, 24), "res5a": (48, 8, 128, 32)}


def assert_agrees(path, trial):
    """To within 2% of the units, as the trial allows."""
    for layer, (sharpest, blurriest, lax, strict) in trial.items():
        at = analysis.load(path).sel(layer=layer, size=31)
        ours = [np.mean(x) for x in (at["b_max"] == 0, at["b_max"] == 32, at["lax"], at["strict"])]
        units = at.sizes["unit"]
        expected = sharpest / 100, blurriest / 100, lax / units, strict / units
        np.testing.assert_allclose(ours, expected, atol=0.02)


@pytest.mark.parametrize(
    ("file", "trial"),
    [
        ("alexnet-conv1-conv5-rounded.caffemodel", SIBLING),
        ("torchvision-alexnet-features.safetensors", TORCHVISION),
    ],
)
def test_the_blur_study_on_two_alexnets(cli, shared, file, trial):
    weights = shared / "networks" / file
    said = cli("blur", "--weights", weights, "--size", 31, "--layers", *trial, "--no-figures")
    assert_agrees("results/blur.nc", trial)
    assert "paper" not in said  # no claim is judged on other weights


@pytest.mark.slow
def test_the_run_with_no_command_gives_resnet_18_its_own_folder(fetched, trained_file, tmp_path):
    said = run(*PROGRAM, "--weights", trained_file, cwd=tmp_path)
    assert "trained ResNet-18" in said and "NOT RUN" not in said
    assert_agrees(tmp_path / "results" / "resnet18" / "blur.nc", RESNET_18)
    kinds = Counter(row["kind"] for row in table(tmp_path / "results" / "blur-controls.csv"))
    assert kinds == {"untrained": 20, "shuffled": 20, "layer": 200}
    assert len({row["network"] for row in table(tmp_path / "results" / "compare.csv")}) == 3
    assert "later sublayers" in said and "Already done" not in said
    assert 'href="resnet18/index.html"' in (tmp_path / "results" / "index.html").read_text()


@pytest.mark.slow
def test_the_boundary_class_on_the_sibling_and_untrained(shared, untrained):
    """In the layers that admit the most; by the index alone, these are 84% and 17%."""
    sibling = alexnet_np.load(shared / "networks" / "alexnet-conv1-conv5-rounded.caffemodel")
    for net, fields, most in (sibling, {"conv4": 131}, 0.6), (untrained, {"conv5": 163}, 0.06):
        found = BoundaryAssay(net, fields, textures=32).measure()
        assert (found["class"] == "boundary").mean() <= most < (found["index"] >= 1).mean()


def test_resnet_18_classifies_as_pytorch_does(fetched, shared):
    truth = {row["file"]: row["class"] for row in table(shared / "photos" / "classes.csv")}
    lines = run(*PROGRAM, "classify", shared / "photos", "--weights", "resnet18").splitlines()
    answers = {line: lines[n + 1].split() for n, line in enumerate(lines) if line in truth}
    assert abs(sum(answers[file][1] == truth[file] for file in truth) - 814) <= 3
    assert answers["000b7d55b6184b08.jpg"][1:4] == ["388", "giant", "panda,"]
