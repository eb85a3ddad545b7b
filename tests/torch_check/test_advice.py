"""The lines that we print for a file that we refuse are run as they are, and must work."""

import argparse
import collections
import importlib.util
import io
import pickle
import sys
import textwrap
import types

import numpy as np
import pytest

import alexnet_np
import weights
from tests.support import assert_close, need

from . import seeded

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]
MEAN, SD = (0.4717, 0.4499, 0.3837), (0.26, 0.2516, 0.2575)


@pytest.fixture
def torch():
    need(importlib.util.find_spec("timm"), "PyTorch and timm: pip install '.[torch]'")
    return importlib.import_module("torch")


@pytest.fixture
def resnet(torch):
    from . import torch_side

    return torch_side.seeded_model("resnet")[0]


def follow_advice(path):
    """Returns the sentence before the lines."""
    with pytest.raises(weights.WeightsError) as refusal:
        weights.load(path)
    sentence, _, lines = str(refusal.value).partition("\n")
    exec(textwrap.dedent(lines), {})
    return sentence


def converted(path):
    follow_advice(path)
    return alexnet_np.load(path.with_name(f"{path.stem}-converted.safetensors"))


def assert_same_output(net, layer, model, mean, sd, size=(67, 77)):
    import torch

    x = torch.tensor(seeded.image(size), dtype=torch.float64)
    rgb = (x + torch.tensor(net.model.mean)[:, None, None]).flip(1) / 255
    y = model.double()((rgb - torch.tensor(mean)[:, None, None]) / torch.tensor(sd)[:, None, None])
    assert_close(net.forward(seeded.image(size), layer)[layer], y.detach().numpy())


def training_state(torch, model):
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [30, 60])
    for parameter in model.parameters():
        parameter.grad = torch.zeros_like(parameter)
    optimizer.step()
    optimizer.param_groups[0]["lr"] = np.interp(1, [0, 2], [0, 0.1])  # as a custom schedule does
    return {"optimizer": optimizer.state_dict(), "schedule": schedule.state_dict(), "epoch": 3}


@pytest.mark.parametrize("key", [None, "state_dict", "model"])
def test_a_training_checkpoint_with_a_head_of_dropout_and_linear(torch, resnet, tmp_path, key):
    from .torch_side import MEAN, SD

    resnet.fc = torch.nn.Sequential(torch.nn.Dropout(), resnet.fc).eval()
    state = torch.nn.ModuleDict({"backbone": resnet}).state_dict()
    extras = {"args": argparse.Namespace(lr=0.1), "log": collections.defaultdict(list, a=[1])}
    saved = {key: state, **training_state(torch, resnet), **extras} if key else state
    torch.save(saved, tmp_path / "it's.pth")
    assert_same_output(converted(tmp_path / "it's.pth"), "fc", resnet, MEAN, SD)


def save_as_dill_does(torch, saved, path, **options):
    """dill writes built-in types through a function of its own, so its files need it to load."""
    package, module = types.ModuleType("dill"), types.ModuleType("dill._dill")
    module._load_type = load_type = lambda name: None
    load_type.__module__, load_type.__qualname__ = "dill._dill", "_load_type"

    class Pickler(pickle._Pickler):
        def reducer_override(self, value):
            built_in = isinstance(value, type) and value.__module__ == "builtins"
            return (load_type, (value.__name__,)) if built_in else NotImplemented

    def dump(value, file, protocol):
        Pickler(file, protocol).dump(value)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "dill", package)
        patch.setitem(sys.modules, "dill._dill", module)
        dill = types.SimpleNamespace(__name__="pickler", Pickler=Pickler, dump=dump)
        torch.save(saved, path, pickle_module=dill, **options)
    assert b"dill._dill\n_load_type" in path.read_bytes()


@pytest.mark.parametrize("zipped", [False, True], ids=["before PyTorch 1.6", "zip"])
def test_a_checkpoint_of_the_robustness_library(torch, resnet, tmp_path, zipped):
    def normaliser():
        module = torch.nn.Module()
        module.register_buffer("new_mean", torch.tensor(MEAN)[:, None, None])
        module.register_buffer("new_std", torch.tensor(SD)[:, None, None])
        return module

    attacker = torch.nn.ModuleDict({"normalize": normaliser(), "model": resnet})
    whole = torch.nn.ModuleDict({"normalizer": normaliser(), "model": resnet, "attacker": attacker})
    state = torch.nn.DataParallel(whole).state_dict()
    assert {"module.attacker.model.fc.bias", "module.normalizer.new_std"} <= set(state)
    saved = {"model": state, **training_state(torch, resnet), "amp": None, "seen": {1, 2}}
    saved["adv_prec1"] = torch.tensor(40.0)
    save_as_dill_does(torch, saved, tmp_path / "l2.ckpt", _use_new_zipfile_serialization=zipped)
    net = converted(tmp_path / "l2.ckpt")
    np.testing.assert_allclose(net.model.mean[::-1], 255 * np.array(MEAN))
    assert_same_output(net, "fc", resnet, MEAN, SD)


def test_the_conversion_calls_nothing_that_the_file_names(torch, resnet, tmp_path):
    class Writer:
        def __reduce__(self):
            return io.FileIO, (str(tmp_path / "written"), "w")

    torch.save({"model": resnet.state_dict(), "extra": Writer()}, tmp_path / "net.pth")
    converted(tmp_path / "net.pth")
    assert not (tmp_path / "written").exists()


def saved_by_timm(torch, folder, name, **arguments):
    import timm
    from timm.models._hub import save_for_hf

    model = timm.create_model(name, layers=(1, 2, 1, 1), channels=(8, 12, 16, 24), **arguments)
    state = seeded.state_dict({key: tuple(x.shape) for key, x in model.state_dict().items()})
    model.load_state_dict({key: torch.tensor(x) for key, x in state.items()})
    model.pretrained_cfg |= {"mean": MEAN, "std": SD, "input_size": (3, 96, 96)}
    arguments |= {"layers": (1, 2, 1, 1), "channels": (8, 12, 16, 24)}
    save_for_hf(model, folder, model_args=arguments, safe_serialization=True)
    return model.eval()


@pytest.mark.parametrize("name", ["resnet50", "wide_resnet50_2", "resnet18"])
def test_timms_plain_resnets_load_with_the_input_that_it_saved(torch, tmp_path, name):
    model = saved_by_timm(torch, tmp_path, name, drop_path_rate=0.1)
    net = alexnet_np.load(tmp_path / "model.safetensors")
    assert (net.input_size, net.model.notes) == (96, ())
    assert_same_output(net, "fc", model, MEAN, SD)


@pytest.mark.parametrize("name", ["resnetaa50", "resnetblur50", "resnetblur18"])
def test_timms_antialiased_resnets_run_through_onnx(torch, tmp_path, monkeypatch, name):
    from . import torch_side

    model = saved_by_timm(torch, tmp_path, name)
    monkeypatch.chdir(tmp_path)
    preprocessing = follow_advice(tmp_path / "model.safetensors").split()[-1]
    for path in f"{name}.onnx", torch_side.export(model, tmp_path / "older.onnx", dynamo=False):
        net = alexnet_np.load(path, preprocessing=preprocessing)
        assert_same_output(net, "fc", model, MEAN, SD, (96, 96))
