"""The one contract of the experiments' classes. Every class in the registry is held to it."""

import os
import shutil
import signal
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import xarray as xr

import alexnet_np
import analysis
import stimuli
from analysis import registry
from analysis.report.contents import experiment_of
from analysis.studies.base import Study
from tests.support import pixels, save_images

from .careless import Fork, assert_same_result, files_in


class Case(NamedTuple):
    """A small run: the command's words, the class's keywords, and its layers if it takes any."""

    words: str
    keywords: dict
    layers: tuple = ("conv2", "conv3")

    def command(self, weights):
        layers = ["--layers", *self.layers] if self.layers and "--layer" not in self.words else []
        return [*self.words.split(), *layers, "--weights", weights, "--no-figures"]


TEXTURES = "--textures 8 --directions 4", {"textures": 8, "directions": 4}
CASES = {
    "blur": Case("blur --size 21", {"sizes": [21]}),
    "colour": Case(
        "blur --size 21 --foreground red", {"sizes": [21], "colours": [("red", "mean")]}, ("conv1",)
    ),
    "robustness": Case("robustness --size 21", {"size": 21}, ("conv1",)),
    "modulation": Case("modulation --size 21", {"sizes": [21]}, ("conv1", "relu1")),
    "scan": Case("scan in --top 2", {"images": "in", "top": 2}),
    "boundary": Case(f"boundary {TEXTURES[0]}", TEXTURES[1]),
    "hmax": Case(
        "hmax --model alexnet --layer conv2 --sets 4 --afferents 5",
        {"sets": 4, "afferents": 5},
        ("conv2",),
    ),
    "fields": Case(
        "fields --orientations 1 --lengths 1 0.5",
        {"orientations": 1, "lengths": [0.5, 1]},
        ("conv1", "conv2"),
    ),
    "gratings": Case("gratings", {}, ("conv1", "relu1")),
    "curvature": Case("curvature", {}, ("conv1", "conv2")),
    "paperclips": Case("paperclips --afferents 5", {"afferents": [5]}),
    "lesion": Case(
        "lesion in --units conv1:1-2 --random 3",
        {"images": "in", "units": {"conv1": [1, 2]}, "random": 3},
    ),
    "neurons": Case(
        "neurons spikes.csv --stimuli in", {"recordings": "spikes.csv", "stimuli": "in"}
    ),
    "synthesis": Case(
        "synthesise conv1:1-2 conv2:3 conv3:0 --steps 2",
        {"units": {"conv1": [1, 2], "conv2": [3], "conv3": [0]}, "steps": 2},
        (),
    ),
    "shortlist": Case(f"shortlist {TEXTURES[0]} --count 8", TEXTURES[1] | {"count": 8}),
    "responses": Case("record in --size 30", {"images": "in", "size": 30}, ("conv2", "pool5")),
}
every_class = pytest.mark.parametrize("name", CASES)


def taking(*keywords):
    names = [name for name, case in CASES.items() if {*keywords} & {*case.keywords}]
    return pytest.mark.parametrize("name", names)


@pytest.fixture
def make(cli, small, tmp_path):
    """Makes a case's study, with some arguments changed, in a folder that has its inputs."""
    save_images(tmp_path / "in", 12)
    rates = np.random.default_rng(0).poisson(5, (3, 12, 2))
    rows = (f"n{n},{i}.png,{rate}\n" for (n, i, _), rate in np.ndenumerate(rates))
    Path("spikes.csv").write_text("".join(["neuron,file,response\n", *rows]))

    def study(name, model=small, **changes):
        case = CASES[name]
        layers = {"layers": case.layers} if case.layers else {}
        return experiment_of(name).job(model=model, **(layers | case.keywords | changes))

    return study


def test_every_class_has_a_case():
    jobs = {entry.result: experiment_of(entry.result).job for entry in registry.EXPERIMENTS}
    assert {name for name, job in jobs.items() if job} == set(CASES)
    for name in CASES:
        package = getattr(analysis, registry.find(name).folder)
        assert issubclass(jobs[name], Study) and jobs[name].__name__ in package.__all__


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.layers])
def test_layers_come_in_any_form(make, name, small):
    layers, expected = CASES[name].layers, make(name).provenance.settings
    fields = {layer: min(227, small.receptive_field(layer).size) for layer in layers}
    backwards = layers[::-1]
    for form in ", ".join(backwards), [x.title() for x in backwards * 2], np.array(layers), fields:
        assert make(name, layers=form).provenance.settings == expected
    for form in "conv9", [], [2], {layers[0]: [1, 2]}:
        with pytest.raises(alexnet_np.InputError):
            make(name, layers=form)


@pytest.mark.parametrize("name", sorted({*CASES} - {"hmax", "paperclips", "colour", "synthesis"}))
def test_the_usual_layers_are_the_commands(make, name, small_file):
    from analysis.cli import experiment, parser

    call = parser.parse([*CASES[name].words.split(), "--weights", str(small_file)])
    _, (job,) = experiment.prepare(*call.arguments)
    assert make(name, layers=None).provenance.settings == job.provenance.settings


@taking("units")
def test_units_come_in_any_form(make, name):
    expected = make(name, units={"conv1": [1, 2, 3]}).provenance.settings
    assert expected["units"] in (["conv1:1-3"], {"conv1": [1, 2, 3]})
    for form in "conv1:1-3", "Conv1:3,1,2", ["conv1:1", "conv1#2-3"], {"conv1": np.arange(1, 4)}:
        assert make(name, units=form).provenance.settings == expected
    for form in "conv1:8", "conv1:1=2", {"conv1": []}, [1], "conv9:1":
        with pytest.raises(alexnet_np.InputError):
            make(name, units=form)


@taking("images", "stimuli")
def test_images_come_in_any_form(make, name):
    keyword = "stimuli" if name == "neurons" else "images"
    expected, files = make(name).provenance.settings, [f"in/{i}.png" for i in range(12)]
    archive = shutil.make_archive("packed", "zip", "in")
    for form in Path("in"), files, stimuli.open_images("in"), archive:
        assert make(name, **{keyword: form}).provenance.settings == expected
    with pytest.raises(alexnet_np.ERRORS, match="does not exist"):
        make(name, **{keyword: "nowhere"})


@taking("images")
def test_an_array_is_read_with_the_options_of_open_images(make, name):
    stack = pixels(3, 20, 20) / 255
    opened = make(name, images=stimuli.open_images(stack, axes="NHW", range=(0, 1)))
    given = make(name, images=stack, axes="NHW", range=(0, 1))
    assert given.provenance.settings == opened.provenance.settings


@every_class
def test_what_is_no_model_is_refused(make, name):
    for model in "caffenet", object():
        with pytest.raises(alexnet_np.InputError):
            make(name, model)


def assert_same(first, second):
    xr.testing.assert_equal(first, second)
    assert first.attrs["settings"] == second.attrs["settings"]


@pytest.mark.slow
@every_class
def test_measure_is_the_command_and_its_result_selects_and_saves(make, name, cli, small_file):
    command = CASES[name].command(small_file)
    cli(*command)
    loaded, in_memory = analysis.load(f"results/{name}.nc"), make(name).measure()
    assert_same(in_memory, loaded)
    if name == "colour":  # its command runs the grey study too
        make("blur", layers=CASES[name].layers).measure("python", figures=False)
    xr.testing.assert_identical(make(name).measure("python", figures=False), loaded)
    assert files_in("python") == files_in("results")
    for table in Path("results").glob("*.csv"):
        assert Path("python", table.name).read_bytes() == table.read_bytes()
    assert "Already done" in cli(*command, "--out", "python")

    for result in in_memory, loaded:
        result.to_netcdf("copy.nc")
        assert_same(analysis.load("copy.nc"), loaded)
        if "neuroid" in result.dims:
            last = result.isel(neuroid=-1)
            layer, unit = last["layer"].item(), last["unit"].item()
            xr.testing.assert_equal(result.sel(layer=layer, unit=unit), last)


@pytest.mark.slow
@every_class
def test_two_processes_give_the_files_of_one(make, name, cli, small_file):
    command = CASES[name].command(small_file)
    cli(*command, "--threads", 1)
    said = Fork([*command, "--processes", 2, "--out", "two"]).finish()
    assert f"Wrote {Path('two').resolve()}" in said and files_in("two") == files_in("results")
    assert_same_result(f"two/{name}.nc", f"results/{name}.nc")
    for table in Path("results").glob("*.csv"):
        assert Path("two", table.name).read_bytes() == table.read_bytes()


def stopping_after_one_piece(name):
    """A change: the job gets a SIGTERM once it has absorbed its first piece."""
    kind = experiment_of(name).job
    absorb = kind.absorb

    def absorbing(job, *arguments):
        absorb(job, *arguments)
        os.kill(os.getpid(), signal.SIGTERM)

    kind.absorb = absorbing


@every_class
@pytest.mark.slow
def test_shards_and_resumed_work_give_the_whole(make, name, cli, small_file):
    command, whole = CASES[name].command(small_file), make(name).measure()
    # Sums over images follow the batches, in their last digits.
    same = xr.testing.assert_allclose if name == "lesion" else assert_same
    for shard in "2/3", "0/3", "1/3":
        cli(*command, "--shard", shard, "--out", "shards")
    cli("merge", "shards", "--no-figures")
    same(analysis.load(f"shards/{name}.nc"), whole)

    Fork(command, lambda: stopping_after_one_piece(name)).finish(128 + signal.SIGTERM)
    assert not Path(f"results/{name}.nc").exists() and Path("results/shards", name).exists()
    same(make(name).measure("results", figures=False), whole)


@every_class
@pytest.mark.slow
def test_controls_are_the_commands(make, name, cli, small_file):
    if not registry.find(name).controls:
        with pytest.raises(alexnet_np.InputError, match="does not apply"):
            make(name).measure(controls=1)
        return
    cli(*CASES[name].command(small_file), "--controls", 1)
    expected = analysis.load(f"results/{name}-controls.nc")
    has_layer_kind = name not in ("lesion", "neurons")
    assert (
        expected["kind"].values.tolist() == ["untrained", "shuffled", "layer"][: 2 + has_layer_kind]
    )
    if not has_layer_kind:
        with pytest.raises(alexnet_np.InputError, match="--layer-controls does not apply"):
            make(name).measure(layer_controls=1)
    # Each is the study of that control alone, but a shortlist is chosen on all its layers at once.
    for kind in expected["kind"].values[1 : 2 if name == "shortlist" else 3]:
        layer = expected["layer"].values[-1]
        recorded = layer.split("-")[-1] if kind == "layer" else None
        alone = make(name, model=make(name).model.control(kind, 0, recorded)).measure()
        for measure, values in experiment_of(name).population(alone).sel(layer=layer).items():
            found = expected[measure].sel(kind=kind, seed=0, layer=layer)
            np.testing.assert_allclose(found, values, rtol=1e-3, atol=1e-4, err_msg=measure)
    make(name).measure("python", controls=1, figures=False)
    assert_same(analysis.load(f"python/{name}-controls.nc"), expected)
    in_memory = make(name).measure(controls=1)
    for variable, values in expected.items():
        np.testing.assert_array_equal(in_memory[f"controls_{variable}"], values)
