import itertools
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import alexnet_np
from analysis.cli import main

from . import caffemodels, support
from .torch_check import seeded

os.environ["ALEXNET_NP_OFFLINE"] = "1"
os.environ.pop("ALEXNET_NP_MIRROR", None)
# Apart from the user's cache, so that no test finds, or harms, downloaded weights.
os.environ["ALEXNET_NP_CACHE"] = str(Path(__file__).parents[1] / ".pytest_cache" / "alexnet-np")
# Workers inherit the change below, so the user's own setting is handed on under another name.
_USERS_HUB_CACHE = os.environ.setdefault("USERS_HF_HUB_CACHE", os.environ.get("HF_HUB_CACHE", ""))
os.environ["HF_HUB_CACHE"] = os.path.join(os.environ["ALEXNET_NP_CACHE"], "hub")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    alexnet_np.set_threads(None)


@pytest.fixture
def fetched(monkeypatch):
    """Lets a child process find the hub's networks, which CI has fetched."""
    support.need(os.environ.get("CI"), "CI=true, after `alexnet-np fetch resnet18`")
    monkeypatch.delenv("HF_HUB_CACHE")
    if _USERS_HUB_CACHE:
        monkeypatch.setenv("HF_HUB_CACHE", _USERS_HUB_CACHE)


@pytest.fixture(scope="session")
def shared():
    support.need(caffemodels.SHARED.exists(), "the reference folder ../shared")
    return caffemodels.SHARED


@pytest.fixture(scope="session")
def trained_file(shared):
    return caffemodels.TRAINED


@pytest.fixture(scope="session")
def trained(trained_file):
    return alexnet_np.load(trained_file)


@pytest.fixture(scope="session")
def untrained():
    return alexnet_np.load("untrained")


@pytest.fixture(scope="session")
def small_file(tmp_path_factory):
    return caffemodels.write(
        support.small_model(), tmp_path_factory.mktemp("weights") / "small.caffemodel"
    )


@pytest.fixture(scope="session")
def small(small_file):
    return alexnet_np.load(small_file)


@pytest.fixture(scope="session")
def narrow_resnet(tmp_path_factory):
    """ResNet-18's layers, with seeded weights and four units in each."""
    shapes = {"conv1.weight": (4, 3, 7, 7), "fc.weight": (10, 4), "fc.bias": (10,)}
    norms = ["bn1"]
    for stage, block in itertools.product((1, 2, 3, 4), (0, 1)):
        name = f"layer{stage}.{block}"
        shapes |= {f"{name}.conv{n}.weight": (4, 4, 3, 3) for n in (1, 2)}
        norms += [f"{name}.bn1", f"{name}.bn2"]
        if stage > 1 and block == 0:
            shapes[f"{name}.downsample.0.weight"] = 4, 4, 1, 1
            norms.append(f"{name}.downsample.1")
    kinds = "weight", "bias", "running_mean", "running_var"
    shapes |= {f"{norm}.{kind}": (4,) for norm in norms for kind in kinds}
    folder = tmp_path_factory.mktemp("resnet")
    return alexnet_np.load(**seeded.write("narrow", seeded.state_dict(shapes), folder))


@pytest.fixture(scope="session")
def trained_results(trained_file, shared, tmp_path_factory):
    """Every experiment on the real conv1 and conv2, with 100 of the photographs."""
    out = tmp_path_factory.mktemp("trained")
    photos = sorted(shared.glob("photos/*.jpg"))[:100]
    for command in (
        ["blur", "--colours", "--no-figures"],
        ["boundary", "--no-figures"],
        ["scan", *photos],
    ):
        assert main([*map(str, command), "--weights", str(trained_file), "--out", str(out)]) == 0
    return out


@pytest.fixture
def cli(capsys, caplog, tmp_path, monkeypatch):
    """Runs a command in this process, from an empty folder, and returns all that it said."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        caplog.clear()
        try:
            found = main(list(map(str, arguments)))
        except SystemExit as stop:
            found = stop.code
        said = "".join(capsys.readouterr()) + caplog.text
        assert found == status, said
        return said

    return run


@pytest.fixture
def page():
    """A page of headless Chromium that fails the test on any error or any request off the disk."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    support.need(chromium, "chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, errors = browser.new_page(offline=True), []
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or errors.append(r.url))
        yield page
        browser.close()
    assert not errors
