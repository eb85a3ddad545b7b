"""What state dicts are recognised as. tests/torch_check has their values."""

import hashlib
import json
import pickle
import zipfile

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import weights
from tests.torch_check.seeded import stored_state_dict


@pytest.fixture
def load(tmp_path):
    def saved_and_loaded(state, **options):
        save_file(state, tmp_path / "net.safetensors")
        return weights.load(tmp_path / "net.safetensors", **options)

    return saved_and_loaded


def without(name, *starts):
    return {k: x for k, x in stored_state_dict(name).items() if not k.startswith(starts)}


def same(a, b):
    return all(x.same_as(y) for x, y in zip(a.layers, b.layers, strict=True))


@pytest.mark.parametrize(
    "rename",
    [
        lambda key: f"module.{key}",
        lambda key: f"_orig_mod.{key}",
        lambda key: f"backbone.{key}",
        lambda key: f"module.attacker.model.{key}",
        lambda key: key.replace("features.", "features.module."),
    ],
)
def test_wrappers_prefixes_change_nothing(load, rename):
    state = stored_state_dict("vgg11_bn")
    assert same(load({rename(key): x for key, x in state.items()}), load(state))


LINEAR = {"weight": np.ones((7, 24), np.float32), "bias": np.ones(7, np.float32)}


@pytest.mark.parametrize(
    ("name", "prefix", "dropped", "modules", "last"),
    [
        ("resnet", "", "fc", ["fc.0", "fc.3"], "pool5"),
        ("resnet", "backbone.", "fc", ["head.1"], "pool5"),
        ("resnet", "encoder.body.", "fc", ["fc", "projector.0"], "pool5"),
        ("vgg16", "", "classifier.6", ["classifier.6.0", "classifier.6.2"], "relu7"),
        ("vgg16", "", "classifier", ["classifier.0", "classifier.2"], "pool5"),
        ("vgg16", "", "classifier", ["classifier.1"], "pool5"),
    ],
)
def test_a_head_that_is_not_torchvisions_is_left_out(load, name, prefix, dropped, modules, last):
    body = {prefix + key: x for key, x in without(name, dropped).items()}
    model = load(body | {f"{m}.{kind}": x for m in modules for kind, x in LINEAR.items()})
    assert model.layers[-1].name == last and "head is left out" in model.notes[-1]
    assert same(model, load(without(name, dropped)))


@pytest.mark.parametrize(("name", "head"), [("resnet", "fc."), ("vgg16", "classifier.6.")])
def test_a_head_of_dropout_and_linear_is_kept(load, name, head):
    state = stored_state_dict(name)
    model = load({key.replace(head, f"{head}1."): x for key, x in state.items()})
    assert same(model, load(state)) and "Dropout" in model.notes[-1]


@pytest.mark.parametrize(
    ("key", "shape", "words"),
    [
        ("adapter.weight", (3, 3, 1, 1), "unexpected key 'adapter.weight'"),
        ("scaling.mean", (3,), "unexpected key 'scaling.mean'"),
        ("teacher.layer1.0.conv1.weight", (64, 64, 3, 3), "two networks"),
    ],
)
def test_what_may_change_a_backbones_responses_is_not_left_out(load, key, shape, words):
    state = {f"backbone.{key}": x for key, x in stored_state_dict("resnet").items()}
    with pytest.raises(weights.WeightsError, match=words):
        load(state | {key: np.ones(shape)})


@pytest.fixture
def hub_file(tmp_path):
    """Makes a link into a store, with a link to a config beside it, as the hub's cache does."""
    folder, blobs = tmp_path / "snapshots" / "abc", tmp_path / "blobs"
    folder.mkdir(parents=True), blobs.mkdir()
    save_file(without("resnet", "layer4", "fc"), blobs / "1")
    (folder / "model.safetensors").symlink_to("../../blobs/1")
    (folder / "config.json").symlink_to("../../blobs/2")

    def configured(config):
        (blobs / "2").write_text(config if isinstance(config, str) else json.dumps(config))
        return folder / "model.safetensors"

    return configured


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"architecture": "resnetaa50"}, "timm's resnetaa50(?s:.*)onnx.export"),
        ({"architecture": "resnetblur50.bt_in1k"}, "timm's resnetblur50,"),
        ({"architecture": "resnet18", "model_args": {"act_layer": "silu"}}, "act_layer='silu'"),
        ({"architecture": "resnet18", "model_args": {"output_stride": 8}}, "output_stride=8"),
        ({"architecture": "resnet18", "model_args": {"new_idea": True}}, "new_idea"),
        ({"architecture": "resnet18", "global_pool": "max"}, "global_pool='max'"),
        ({"architecture": "resnet18", "input_size": [3, 64, 128]}, "64 x 128"),
        ({"architecture": "resnet18", "pretrained_cfg": {"mean": "x"}}, "config.json.*mean"),
        ('{"architecture": "resneta', "config.json beside it, which cannot be used"),
    ],
)
def test_a_config_that_is_not_torchvisions_is_refused(hub_file, tmp_path, config, words):
    link = hub_file(config)
    (tmp_path / "mine.safetensors").symlink_to(link)
    for path in link, link.resolve(), tmp_path / "mine.safetensors":
        with pytest.raises(weights.WeightsError, match=words):
            weights.load(path)


def test_a_config_of_torchvisions_network_keeps_the_files_hash_and_needs_no_note(hub_file):
    usual = {"input_size": [3, 224, 224], "mean": [0.485, 0.456, 0.406], "crop_pct": 0.95}
    arguments = {"drop_path_rate": 0.1, "aa_layer": None, "output_stride": 32}
    link = hub_file({"architecture": "resnet18", "model_args": arguments, "pretrained_cfg": usual})
    model = weights.load(link)
    assert (model.sha256, model.notes) == (hashlib.sha256(link.read_bytes()).hexdigest(), ())


def test_without_timms_config_a_note_names_the_assumed_architecture(hub_file):
    (note,) = weights.load(hub_file({"epochs": 90})).notes
    assert "assumed to be torchvision's ResNet" in note


def test_a_configs_input_is_used_unless_another_is_stated(hub_file):
    settings = {"input_size": [3, 160, 160], "mean": [0.5] * 3, "std": [0.25] * 3}
    link = hub_file({"architecture": "resnet18", "pretrained_cfg": settings})
    model, stated = weights.load(link), weights.load(link, "rgb:0-1:mean=0.5:sd=0.25:size=160")
    assert (model.input_size, model.mean) == (160, (127.5,) * 3) and same(model, stated)
    assert model.sha256 == stated.sha256 == weights.load(model.source).sha256
    as_before = weights.load(link, "torchvision:size=224")
    assert as_before.sha256 == hashlib.sha256(link.read_bytes()).hexdigest()


def test_an_option_that_a_source_repeats_is_joined_or_refused(load):
    source = load(stored_state_dict("vgg16")).source
    twice = weights.load(f"{source}?lesion=conv1_1:5&lesion=conv1_1:2")
    assert twice.source == f"{source}?lesion=conv1_1:2,5"
    for options in "up_to=pool1&up_to=pool2", "preprocessing=caffe&preprocessing=torchvision":
        with pytest.raises(weights.WeightsError, match="expected one"):
            weights.load(f"{source}?{options}")
    with pytest.raises(weights.WeightsError, match="expected one preprocessing"):
        weights.load(f"{source}?preprocessing=caffe", "torchvision")


def test_timm_keeps_fully_connected_layers_as_convolutions(load):
    state, timms = stored_state_dict("vgg16"), without("vgg16", "classifier")
    forms = (0, "pre_logits.fc1", (32, 16, 7, 7)), (3, "pre_logits.fc2", (24, 32, 1, 1))
    for index, module, shape in *forms, (6, "head.fc", (10, 24)):
        timms[f"{module}.weight"] = state[f"classifier.{index}.weight"].reshape(shape)
        timms[f"{module}.bias"] = state[f"classifier.{index}.bias"]
    assert same(load(timms), load(state))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
def test_other_floats_are_read_exactly(load, dtype):
    state = {key: x.astype(dtype) for key, x in stored_state_dict("vgg11_bn").items()}
    assert same(load(state), load({key: x.astype(np.float32) for key, x in state.items()}))


@pytest.mark.parametrize(
    ("name", "dropped", "last"),
    [
        ("alexnet", ["classifier", "features.10", "features.8"], "relu3"),
        ("alexnet", ["classifier.6"], "relu7"),
        ("vgg16", ["classifier"], "pool5"),
        ("vgg16", ["classifier", "features.28"], "relu5_2"),
        # VGG-13 pools after conv3_2, and VGG-16 does not.
        ("vgg16", ["classifier", *(f"features.{n}" for n in range(14, 29))], "relu3_2"),
        ("vgg11_bn", ["classifier", *(f"features.{n}" for n in range(8, 29))], "pool2"),
        ("resnet", ["fc"], "pool5"),
        ("resnext", ["fc", "layer4", "layer3"], "res3b_relu"),
        ("resnet", ["fc", "layer"], "pool1"),
    ],
)
def test_fewer_layers_make_a_shorter_network(load, name, dropped, last):
    whole, short = load(stored_state_dict(name)), load(without(name, *dropped))
    assert short.layers[-1].name == last
    assert all(x.same_as(y) for x, y in zip(short.layers, whole.layers, strict=False))


@pytest.mark.parametrize("name", ["alexnet", "vgg16", "vgg11_bn", "resnext"])
def test_a_missing_key_is_named(load, name):
    state = stored_state_dict(name)
    keys = [key for key in state if "num_batches" not in key]
    for key in keys[:12] + keys[12:-8:7] + keys[-8:]:
        with pytest.raises(weights.WeightsError, match=f"lacks the key '{key}'"):
            load({k: x for k, x in state.items() if k != key})


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("vgg16", "features.12"),
        ("vgg16", "features.28"),
        ("vgg16", "classifier.3"),
        ("alexnet", "features.6"),
        ("resnet", "layer2.0.downsample"),
        ("resnet", "layer3"),
        ("resnet", "layer1.0"),
    ],
)
def test_a_missing_layer_is_named(load, name, module):
    with pytest.raises(weights.WeightsError, match=f"lacks the key '{module}"):
        load(without(name, f"{module}."))


@pytest.mark.parametrize(
    ("key", "values", "words"),
    [
        ("layer1.0.se.fc1.weight", np.ones(2), "unexpected key 'layer1.0.se.fc1.weight'"),
        ("conv1.bias", np.ones(64), "unexpected key 'conv1.bias'"),
        ("module.conv1.weight", np.ones(2), "two networks"),
        ("conv1.weight", np.ones((64, 3, 3, 3)), r"'conv1.weight' of shape \(64, 3, 3, 3\)"),
        ("conv1.weight", np.ones((64, 3, 7, 7), np.int8), "quantised"),
        ("bn1.bias", np.full(64, np.nan), "NaN.*bn1.bias"),
        ("bn1.bias", np.ones(5), "'bn1'.*64 channels"),
        ("bn1.running_var", -np.ones(64), "'bn1'.*variance"),
        ("fc.bias", np.ones(3), "'fc'"),
    ],
)
def test_a_key_that_does_not_belong_is_named(load, key, values, words):
    with pytest.raises(weights.WeightsError, match=words):
        load(stored_state_dict("resnet") | {key: values})


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (["cls_token", "blocks.0.attn.qkv.weight"], "transformer"),
        (["stem.0.weight"], "not a state dict of.*stem.0.weight"),
        (["features.0.0.weight"], "not a state dict of"),
        (["features.0.weight", "features.3.squeeze.weight"], "unexpected key.*squeeze"),
        ([], "no parameters"),
    ],
)
def test_another_kind_of_network_is_named(load, keys, words):
    with pytest.raises(weights.WeightsError, match=words):
        load({key: np.ones(2) for key in keys})


def test_a_cut_off_file_says_so(load):
    path = load(stored_state_dict("vgg16")).path
    content = path.read_bytes()
    for length in 5, 100, len(content) // 2, len(content) - 1:
        path.write_bytes(content[:length])
        with pytest.raises(weights.WeightsError, match="cut off"):
            weights.load(path)


def test_a_pickle_is_never_opened_and_gets_the_lines_that_convert_it(tmp_path):
    (tmp_path / "old.pth").write_bytes(pickle.dumps({}, 2))
    with zipfile.ZipFile(tmp_path / "it's new.pth", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}, 2))
    for path in tmp_path.iterdir():
        with pytest.raises(weights.WeightsError, match=r"onnx.export(?s:.*)save_file") as refusal:
            weights.load(path)
        _, *lines = str(refusal.value).splitlines()
        assert compile("\n".join(map(str.strip, lines)), "", "exec")


def test_a_stated_preprocessing_is_part_of_the_identity(load):
    state = without("alexnet", "classifier")
    words = None, "torchvision:size=227", "rgb:0-1:mean=0.5", "bgr:0-1:mean=0.5", (0.5, 0.25)
    models = [load(state, preprocessing=word) for word in words]
    assert len({model.sha256 for model in models}) == len(words)
    assert load(state, preprocessing="torchvision").sha256 == models[0].sha256
    for model in models:
        again = weights.load(model.source)
        assert (again.sha256, again.source, again.name) == (model.sha256, model.source, model.name)
        assert same(again, model) and again.input_size == model.input_size


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("imagenet", "torchvision, caffe, or your own"),
        ("mean=0.5", "torchvision, caffe, or your own"),
        (0.5, "torchvision, caffe, or your own"),
        ("rgb:0-1:mean=124,116,104", "0-255"),
        ("rgb:0-255:mean=0.485,0.456,0.406", "rgb:0-1"),
        ("rgb:0-1:mean=0,5", "one number or three"),
        ("rgb:0-1:mean=nan", "one number or three"),
        ("rgb:0-1:mean=0.5:sd=0", "above 0"),
        ("rgb:0-1:mean=0.5:sd=1e-300", "finite"),
        ("caffe:size=0", "size"),
    ],
)
def test_a_preprocessing_that_is_unclear_is_refused(load, word, cause):
    with pytest.raises(weights.WeightsError, match=cause):
        load(stored_state_dict("vgg16"), preprocessing=word)
