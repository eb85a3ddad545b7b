"""A network's name, hash and source follow its parameters, and its parameters never change."""

import copy
import hashlib
import pickle
import shutil
from dataclasses import fields, replace

import numpy as np
import pytest

import alexnet_np
import weights
from tests import caffemodels
from tests.support import noise, small_model
from weights import LRN, Convolution, Graph, InnerProduct, MaxPool

# What version 0.1.0 stored in its results.
RELEASED_UNTRAINED = "9f58c1265d322a23d06fb9f52403bac37b120b56dfdfd988ba7c2fc9260d7fbc"


def with_layer(model, index, **changes):
    layers = list(model.layers)
    layers[index] = replace(layers[index], **changes)
    return layers


def half_zeroed(model):
    filters = model.layers[0].weights.copy()
    filters[: len(filters) // 2] = 0
    return with_layer(model, 0, weights=filters)


def settings(model):
    return {field.name: getattr(model, field.name) for field in fields(model)}


REBUILDS = {
    "weights": lambda m: replace(m, layers=half_zeroed(m)),
    "bias": lambda m: replace(m, layers=with_layer(m, 4, bias=m.layers[4].bias + 1)),
    "constructor": lambda m: Graph(half_zeroed(m), m.name),
    "every field passed along": lambda m: Graph(**settings(m) | {"layers": half_zeroed(m)}),
    "last layer dropped": lambda m: replace(m, layers=m.layers[:-1]),
    "norm1 dropped": lambda m: replace(m, layers=m.layers[:3] + m.layers[4:]),
    "order": lambda m: replace(m, layers=[m.layers[i] for i in (0, 1, 3, 2)] + [*m.layers[4:]]),
    "alpha": lambda m: replace(m, layers=with_layer(m, 3, alpha=2e-4)),
    "pad": lambda m: replace(m, layers=with_layer(m, 4, pad=1)),
    "input size": lambda m: replace(m, input_size=228),
}
COPIES = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle 4": lambda x: pickle.loads(pickle.dumps(x, 4)),
    "pickle 5": lambda x: pickle.loads(pickle.dumps(x, 5)),
}


def identity(model):
    return model.name, model.sha256, model.source, model.path


@pytest.mark.parametrize("rebuild", REBUILDS.values(), ids=REBUILDS)
@pytest.mark.parametrize("network", ["trained", "untrained"])
def test_other_layers_get_another_identity(request, network, rebuild):
    model = request.getfixturevalue(network).model
    name, sha256, *_ = identity(model)
    rebuilt = rebuild(model)
    assert rebuilt.name == f"{name} (rebuilt)"
    assert rebuilt.sha256 != sha256
    assert not weights.is_trained_caffenet(rebuilt.sha256)
    assert (rebuilt.source, rebuilt.path) == (None, None)


def test_each_change_has_its_own_hash_which_a_copy_keeps(small):
    rebuilt = [rebuild(small.model) for rebuild in REBUILDS.values()]
    assert len({model.sha256 for model in rebuilt}) == len(REBUILDS) - 2  # three zero conv1 alike
    for model in rebuilt:
        assert identity(copy.deepcopy(model)) == identity(model)


def test_a_name_from_memory_is_not_inherited_and_a_new_one_is_kept(small):
    mine = replace(small.model, layers=half_zeroed(small.model), name="lesioned")
    assert mine.name == "lesioned"
    assert replace(mine, layers=mine.layers[:3]).name == "lesioned (rebuilt)"


@pytest.mark.parametrize("name", ["caffenet", "alexnet", "untrained"])
def test_a_built_in_name_cannot_be_borrowed(small, small_file, tmp_path, name):
    assert replace(small.model, name=name).name != name
    named_alike = weights.load(shutil.copy(small_file, tmp_path / name))
    assert name not in (named_alike.name, named_alike.source)


def test_the_same_values_keep_their_identity(small):
    layers = with_layer(small.model, 0, weights=small.model.layers[0].weights.astype(float))
    assert identity(replace(small.model, layers=layers)) == identity(small.model)


@pytest.mark.parametrize("duplicate", COPIES.values(), ids=COPIES)
def test_a_copy_is_the_same_network_and_as_read_only(small, duplicate):
    batch = noise(1, 3, 227, 227)
    expected = small.forward(batch)["fc8"]
    for net in duplicate(small), alexnet_np.Network(duplicate(small.model)):
        assert identity(net.model) == identity(small.model)
        np.testing.assert_array_equal(net.forward(batch)["fc8"], expected)
        assert_read_only(net.model)
        assert REBUILDS["weights"](net.model).sha256 != small.model.sha256


def test_the_released_hashes_stay_and_the_source_gives_the_network_again(
    untrained, small_file, monkeypatch
):
    assert identity(untrained.model) == ("untrained", RELEASED_UNTRAINED, "untrained", None)
    monkeypatch.chdir(small_file.parent)
    model = weights.load(small_file.name)
    assert model.sha256 == hashlib.sha256(small_file.read_bytes()).hexdigest()
    monkeypatch.chdir("/")
    assert identity(weights.load(model.source)) == identity(model)


@pytest.mark.parametrize(("architecture", "seed"), [("caffenet", 1), ("alexnet", 0)])
def test_another_control_is_not_the_plain_one(architecture, seed):
    other = weights.untrained(architecture, seed=seed)
    assert (other.name, other.source) == (f"untrained {architecture}, seed {seed}", None)
    assert other.sha256 != RELEASED_UNTRAINED


def assert_read_only(model):
    weighted = [x for x in model.layers if isinstance(x, Convolution | InnerProduct)]
    for values in [x.weights for x in weighted] + [x.bias for x in weighted]:
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            values.setflags(write=True)


def test_an_edit_in_place_is_an_error(untrained, small):
    for model in untrained.model, small.model, small_model():
        assert_read_only(model)
    with pytest.raises(AttributeError):
        small.model = untrained.model


def test_what_the_caller_still_holds_does_not_reach_the_network():
    filters, bias = np.ones((2, 3, 1, 1), np.float32), np.ones(2, np.float32)
    view = filters.view()
    view.flags.writeable = False
    layers = [Convolution("conv1", view, bias)]
    net = alexnet_np.Network(Graph(layers, "mine"))
    filters[...] = bias[...] = 0
    layers.clear()
    assert net.record(np.ones((1, 3, 5, 5)))["conv1"].tolist() == [[4, 4]]


def test_overwriting_the_file_does_not_reach_the_network(tmp_path, small):
    path = caffemodels.write(small_model(), tmp_path / "net.caffemodel")
    net, batch = alexnet_np.load(path), noise(1, 3, 227, 227)
    with open(path, "r+b") as file:
        file.write(caffemodels.message(small_model(seed=1)).SerializeToString())
    assert net.model.sha256 == small.model.sha256 != weights.load(path).sha256
    np.testing.assert_array_equal(net.forward(batch)["fc8"], small.forward(batch)["fc8"])


FILTERS, BIAS = np.ones((2, 3, 1, 1)), np.ones(2)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Convolution("c", FILTERS * np.nan, BIAS), "finite"),
        (lambda: Convolution("c", FILTERS * 1e39, BIAS), "finite in float32"),
        (lambda: Convolution("c", FILTERS * 1j, BIAS), "real numbers"),
        (lambda: Convolution("c", FILTERS, None), "real numbers"),
        (lambda: Convolution("c", FILTERS, np.ones(1)), r"bias \(units,\)"),
        (lambda: Convolution("c", np.ones((2, 3, 1, 2)), BIAS), "kernel, kernel"),
        (lambda: Convolution("c", FILTERS, BIAS, stride=0), "stride"),
        (lambda: InnerProduct("fc", FILTERS, BIAS), "units, inputs"),
        (lambda: MaxPool("p", 2.5), "kernel"),
        (lambda: LRN("n", alpha=np.nan), "alpha"),
        (lambda: Graph([], "empty"), "one or more layers"),
        (lambda: Graph([FILTERS], "arrays"), "one or more layers"),
        (lambda: Graph([LRN("n")], None), "a name"),
        (lambda: Graph([LRN("n")], "x", input_size=0), "input size"),
        (lambda: weights.untrained("vgg"), "'caffenet' or 'alexnet'"),
        (lambda: weights.untrained(seed=-1), "seed"),
        (lambda: weights.untrained(seed=None), "seed"),
    ],
)
def test_what_is_not_a_network_is_refused(build, words):
    with pytest.raises(weights.WeightsError, match=words):
        build()
