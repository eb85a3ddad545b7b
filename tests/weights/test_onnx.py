"""ONNX's own reference evaluator says what each small file computes."""

import itertools

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import alexnet_np
import weights
from tests import onnxfiles
from tests.onnxfiles import node
from tests.support import assert_close, parameters, pixels

RNG = np.random.default_rng(0)
SHAPES = {"1": (4, 3, 3, 3), "2": (4, 4, 3, 3), "m": (5, 1024), "g": (5, 4), "k": (6, 4, 16, 16)}
TENSORS = {
    f"{kind}{name}": values
    for name, shape in SHAPES.items()
    for kind, values in zip("wb", parameters(RNG, *shape), strict=True)
}
TENSORS |= {
    "wt": TENSORS["wm"].T,
    "variance": np.float32([0.5, 1, 2, 3]),
    "colour": np.float32([0.3, 0.4, 0.6]).reshape(1, 3, 1, 1),
    "gains": np.float32([2, -1, 0.5, 3]).reshape(4, 1, 1),
    "two": np.float32(2),
    "zero": np.int64([0]),
    "rest": np.int64([-1]),
    "map": np.int64([-1, -2]),
    "rows": np.int64([-1, 256]),
    "binomial": np.float32(np.tile(np.outer(*[[1, 2, 1]] * 2) / 16, (4, 1, 1, 1))),
    "border": np.int64([0, 0, 1, 1] * 2),
}
CONV = node("Conv", "x w1 b1", "a", pads=[1] * 4)
START = [CONV, node("Relu", "a", "r")]
POOL = {"kernel_shape": [3, 3], "strides": [2, 2]}
MIRROR = node("Pad", "r border", "p", mode="reflect")
RAW = "rgb:0-1:mean=0"

NETWORKS = {
    "rounds down": [*START, node("MaxPool", "r", "y", **POOL)],
    "rounds up": [*START, node("MaxPool", "r", "y", ceil_mode=1, **POOL)],
    "pads the far side": [*START, node("MaxPool", "r", "y", pads=[0, 0, 1, 1], **POOL)],
    "counts padding": [
        *START, node("AveragePool", "r", "y", pads=[1] * 4, count_include_pad=1, **POOL),
    ],
    "pads, then averages": [
        *START, node("Pad", "r border", "p"), node("AveragePool", "p", "y", **POOL),
    ],
    "pads, then filters": [*START, node("Pad", "r border", "p"), node("Conv", "p w2", "y")],
    "blurs": [*START, MIRROR, node("Conv", "p binomial", "y", strides=[2, 2], group=4)],
    "pads the same": [*START, node("Conv", "r w2", "y", auto_pad="SAME_UPPER")],
    "sums": [*START, node("Conv", "r w2 b2", "c", pads=[1] * 4), node("Add", "c a", "y")],
    "reads x twice": [CONV, node("Conv", "x w1", "c", pads=[1] * 4), node("Sum", "a c", "y")],
    "normalises its input": [
        node("Sub", "x colour", "s"), node("Div", "s colour", "d"), node("Mul", "two d", "m"),
        node("Conv", "m w1 b1", "y", pads=[1] * 4),
    ],
    "batch norm": [CONV, node("BatchNormalization", "a b1 b2 b1 variance", "y", epsilon=0.1)],
    "frozen batch norm": [CONV, node("Mul", "a gains", "m"), node("Add", "m gains", "y")],
    "views": [
        *START, node("Shape", "r", "s"), node("Gather", "s zero", "n"),
        node("Concat", "n rest", "c", axis=0), node("Reshape", "r c", "f"),
        node("Dropout", "f", "d"), node("MatMul", "d wt", "p"), node("Add", "p bm", "q"),
        node("Softmax", "q", "y"),
    ],
    "means": [
        *START, node("ReduceMean", "r map", "m", keepdims=0),
        node("Gemm", "m wg bg", "y", transB=1, alpha=2.0, beta=0.5),
    ],
    "filters the whole map": [*START, node("Conv", "r wk bk", "y")],
}  # fmt: skip


@pytest.fixture
def write(tmp_path):
    def written(nodes, tensors=TENSORS, **options):
        used = set(itertools.chain(*(step.input for step in nodes)))
        kept = {name: values for name, values in tensors.items() if name in used}
        return onnxfiles.write(tmp_path / "net.onnx", nodes, kept, **options)

    return written


def assert_computes(path, preprocessing, normalise):
    net = alexnet_np.load(path, preprocessing=preprocessing)
    image = pixels(net.input_size, net.input_size, 3)
    x = np.moveaxis(normalise(image), -1, 0)[None].astype(np.float32)
    (expected,) = ReferenceEvaluator(onnx.load(path)).run(None, {"x": x})
    found = net.forward(net.preprocess(image, resize="bilinear")[None], net.layers[-1])
    assert_close(found[net.layers[-1]].squeeze(), expected.squeeze())


@pytest.mark.parametrize("nodes", NETWORKS.values(), ids=NETWORKS)
def test_it_computes_what_the_file_does(write, nodes):
    assert_computes(write(nodes), RAW, lambda rgb: rgb / 255)


@pytest.mark.parametrize(
    ("word", "normalise"),
    [
        ("torchvision", lambda x: (x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
        ("caffe", lambda x: x[..., ::-1] - [104.00699, 116.66877, 122.67891]),
        (
            "bgr:0-255:mean=90,100,130:sd=2,3,4",
            lambda x: (x[..., ::-1] - [90, 100, 130.0]) / [2, 3, 4],
        ),
        (((0.2, 0.5, 0.7), 0.25), lambda x: (x / 255 - [0.2, 0.5, 0.7]) / 0.25),
    ],
)
@pytest.mark.parametrize("network", ["rounds down", "normalises its input"])
def test_the_stated_preprocessing_is_folded_in_padding_included(write, network, word, normalise):
    assert_computes(write(NETWORKS[network]), word, normalise)


def test_the_preprocessing_is_never_guessed(write):
    with pytest.raises(weights.WeightsError, match="state its preprocessing"):
        weights.load(write(START))


def test_an_open_size_must_be_stated(write):
    path = write(START, shape=("N", 3, "H", "W"))
    with pytest.raises(weights.WeightsError, match="size=224"):
        weights.load(path, "caffe")
    assert weights.load(path, "caffe:size=40").input_size == 40


def test_external_data_is_read_hashed_and_missed(write):
    path = write(START, external=True)
    assert_computes(path, RAW, lambda rgb: rgb / 255)
    graph, first = path.read_bytes(), weights.load(path, RAW)
    write(START, TENSORS | {"w1": -TENSORS["w1"]}, external=True)
    assert path.read_bytes() == graph and weights.load(path, RAW).sha256 != first.sha256
    data = path.with_name("net.onnx.data")
    for harm in lambda: data.write_bytes(b"cut"), data.unlink:
        harm()
        with pytest.raises(weights.WeightsError, match=r"net\.onnx\.data.*beside"):
            weights.load(path, RAW)


@pytest.mark.parametrize(
    ("above", "words"),
    [
        ([node("Sigmoid", "r", "y")], "'y' has the operator Sigmoid"),
        ([node("Tanh", "r", "t"), node("Conv", "t w2", "y")], "'t' has the operator Tanh"),
        ([node("Relu", "r", "y", domain="mine")], "mine.Relu"),
        ([node("Conv", "r w2", "y", dilations=[2, 2])], "dilations"),
        ([node("Conv", "r w2", "y", pads=[0, 0, 1, 1])], "one side"),
        ([node("Conv", "r w2", "y", strides=[1, 2])], "not square"),
        ([node("BatchNormalization", "r b1 b2 b1 variance", "y")], "BatchNormalization"),
        ([node("Mul", "a gains", "y")], "nothing else reads"),
        ([node("Mul", "r r", "y")], "Mul"),
        ([node("Reshape", "r rows", "y")], "Reshape"),
        ([node("Softmax", "r", "y")], "Softmax"),
        ([node("Pad", "r border", "p"), node("MaxPool", "p", "y", **POOL)], "after Pad"),
        ([node("Pad", "r border", "y")], "Pad"),
        ([MIRROR, node("Conv", "p w2", "y")], "binomial blur only"),
        ([MIRROR, node("Conv", "p binomial b1", "y", group=4)], "binomial blur only"),
        ([MIRROR, node("AveragePool", "p", "y", **POOL)], "after Pad"),
    ],
)
def test_what_we_lack_is_refused_unless_only_layers_below_are_asked_for(write, above, words):
    whole = weights.load(write(START), "caffe")
    path = write([*START, *above])
    for up_to in None, "conv2":
        with pytest.raises(weights.UnsupportedLayerError, match=f"{words}.*up to relu1") as refusal:
            weights.load(path, "caffe", up_to)
    assert refusal.value.usable == ("conv1", "relu1")
    short = weights.load(path, "caffe", "relu1")
    for model in short, weights.load(short.source):
        assert (model.name, model.sha256) == ("net.onnx up to relu1", short.sha256)
        assert all(a.same_as(b) for a, b in zip(model.layers, whole.layers, strict=True))


@pytest.mark.parametrize(
    "last",
    [
        node("Conv", "r w2", "y", strides=[2, 2], auto_pad="SAME_UPPER"),
        node("MaxPool", "r", "y", auto_pad="SAME_UPPER", **POOL),
        node("AveragePool", "r", "y", auto_pad="SAME_LOWER", **POOL),
        node("MaxPool", "r", "y", pads=[0, 0, 1, 1], **POOL),
    ],
    ids=["convolution", "maximum", "mean", "far side"],
)
def test_padding_that_suits_one_size_is_refused_at_sizes_that_it_does_not(write, last):
    path = write([*START, last], shape=("N", 3, "H", "W"))
    net = alexnet_np.load(path, preprocessing="bgr:0-255:mean=0:size=15")
    layer, x = net.layers[-1], RNG.normal(size=(1, 3, 19, 19)).astype(np.float32)
    (expected,) = ReferenceEvaluator(onnx.load(path)).run(None, {"x": x})
    assert_close(net.forward(x, layer)[layer], expected)
    assert net.forward(x[..., :16], "conv1")["conv1"].shape == (1, 4, 19, 16)
    for method in net.forward, net.record:
        with pytest.raises(alexnet_np.InputError, match=f"pads {layer} as it does at 15 x 15"):
            method(x[..., :16], layer)


def test_valid_padding_never_rounds_up(write):
    path = write([*START, node("MaxPool", "r", "y", auto_pad="VALID", ceil_mode=1, **POOL)])
    # The specification: ceil((16 - 3 + 1) / 2).
    assert alexnet_np.load(path, preprocessing=RAW).map_size("pool1") == (7, 7)


def test_batch_normalisation_with_training_outputs_is_refused(write):
    norm = node("BatchNormalization", "a b1 b2 b1 variance", "y")
    norm.output.extend(["running mean", "running variance", "batch mean", "batch variance"])
    with pytest.raises(weights.WeightsError, match="training mode"):
        weights.load(write([CONV, norm], opset=12), RAW)


@pytest.mark.parametrize("store", ["blobs", ".git/annex/objects"])
def test_external_data_is_found_behind_links(write, tmp_path, store):
    path = write(START, external=True)
    plain, folder = weights.load(path, RAW), tmp_path / "snapshots" / "abc"
    folder.mkdir(parents=True)
    (tmp_path / store).mkdir(parents=True)
    for number, name in enumerate(["net.onnx", "net.onnx.data"]):
        (tmp_path / name).rename(tmp_path / store / str(number))
        (folder / name).symlink_to(f"../../{store}/{number}")
    (tmp_path / "mine.onnx").symlink_to(folder / "net.onnx")
    for link in folder / "net.onnx", tmp_path / "mine.onnx":
        model = weights.load(link, RAW)
        assert model.sha256 == weights.load(model.source).sha256 == plain.sha256
    data = tmp_path / store / "1"
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(weights.WeightsError, match=r"net\.onnx\.data.*cut off"):
        weights.load(folder / "net.onnx", RAW)


def test_external_data_outside_the_folder_is_refused(write, tmp_path):
    model = onnx.load(write(START, external=True), load_external_data=False)
    (path := tmp_path / "inner" / "net.onnx").parent.mkdir()
    for location in "../net.onnx.data", "a/../../net.onnx.data", str(tmp_path / "net.onnx.data"):
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(weights.WeightsError, match="outside its folder"):
            weights.load(path, RAW)


def test_a_source_survives_an_awkward_path(write, tmp_path):
    path = write(START).rename(tmp_path / "a & b?up_to=c+%20.onnx")
    model = weights.load(path, "rgb:0-1:mean=0.1:sd=1e-05", "conv1")
    again = weights.load(model.source)
    assert (again.sha256, again.source, len(again.layers)) == (model.sha256, model.source, 1)
    assert weights.load(path, "caffe", "conv1").sha256 != model.sha256


def test_a_transformer_is_named(write):
    nodes = [node("LayerNormalization", "a gains", "n"), node("Softmax", "n", "s")]
    with pytest.raises(weights.WeightsError, match=r"transformer.*#a-pytorch-model"):
        weights.load(write([CONV, *nodes, node("MatMul", "s a", "y")]), "torchvision")


def test_channels_last_is_refused(write):
    with pytest.raises(weights.WeightsError, match="1 x 16 x 16 x 3"):
        weights.load(write(START, shape=(1, 16, 16, 3)), "caffe")


def test_a_damaged_file_loads_or_is_refused_in_our_words(write):
    tiny = TENSORS | {"w1": np.ones((1, 3, 1, 1), np.float32), "b1": np.ones(1, np.float32)}
    path = write([node("Conv", "x w1 b1", "r"), node("MaxPool", "r", "y", **POOL)], tiny)
    content, refused = path.read_bytes(), 0
    for place, value in itertools.product(range(len(content)), (0, 0x7F, 0xFF)):
        path.write_bytes(content[:place] + bytes([value]) + content[place + 1 :])
        try:
            weights.load(path, "caffe")
        except weights.WeightsError:
            refused += 1
    assert refused > 300
    for length in range(1, len(content)):
        path.write_bytes(content[:length])
        with pytest.raises(weights.WeightsError, match="cut off"):
            weights.load(path, "caffe")
