"""Every command on a residual network with its own frame, mean and names."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import alexnet_np
import analysis
import stimuli
from analysis.blur.study import responses_to_shapes
from analysis.boundary import BoundaryAssay
from analysis.colour import ColourStudy
from analysis.scan.patches import Illustrator, for_display
from tests.support import Showing, assert_close, parameters, pixels, save_images, table

SIDE, FORM = 88, "rgb:0-1:mean=0.2,0.4,0.6:sd=0.5"
MEAN_RGB = 51, 102, 153


def write_network(path, last="Identity"):
    rng, nodes, tensors = np.random.default_rng(0), [], []

    def add(kind, name, *inputs, shape=(), **settings):
        if shape:
            for part, values in zip("wb", parameters(rng, *shape), strict=True):
                tensors.append(numpy_helper.from_array(values / 20, f"{name}.{part}"))
            inputs = *inputs, f"{name}.w", f"{name}.b"
        nodes.append(helper.make_node(kind, inputs, [name], name, **settings))
        return name

    def conv(name, source, outputs, inputs, kernel, stride):
        shape, pads = (outputs, inputs, kernel, kernel), [kernel // 2] * 4
        return add("Conv", name, source, shape=shape, pads=pads, strides=[stride] * 2)

    x = add("Relu", "r1", conv("c1", "image", 4, 3, 5, 2))
    x = add("MaxPool", "p1", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    branch = conv("b2", add("Relu", "r2", conv("b1", x, 5, 4, 3, 2)), 6, 5, 3, 1)
    x = add("Relu", "r3", add("Add", "s1", branch, conv("short", x, 6, 4, 1, 2)))
    branch = conv("b4", add("Relu", "r4", conv("b3", x, 3, 6, 3, 1)), 6, 3, 3, 1)
    x = add("GlobalAveragePool", "gap", add("Relu", "r5", add("Add", "s2", branch, x)))
    x = add("Gemm", "fc", add("Flatten", "flat", x), shape=(7, 6), transB=1)
    add(last, "scores", x)
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("image", [1, 3, SIDE, SIDE]), ("scores", [1, 7]))
    ]
    onnx.save(helper.make_model(helper.make_graph(nodes, "mine", *ends, tensors)), path)
    return path


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return write_network(tmp_path_factory.mktemp("residual") / "mine.onnx")


@pytest.fixture(scope="module")
def net(file):
    return alexnet_np.load(file, preprocessing=FORM)


@pytest.fixture
def run(cli, file):
    return lambda *words, **kw: cli(*words, "--weights", file, "--preprocessing", FORM, **kw)


def centres(net):
    """By hand: a stride of 2, 8 and 8 times the middle of 44, 11 and 11; and the frame's middle."""
    return dict(zip(net.main_layers, (44, 40, 40, 43), strict=True))


def moved(shapes, centre):
    """Sharp shapes of the usual frame, cut out so that their origin lies on ``centre``."""
    return shapes[:, 113 - centre : 113 - centre + SIDE, 113 - centre : 113 - centre + SIDE]


def test_shapes_lie_on_each_recorded_units_field(run, cli, net):
    for index in 0, 1:
        run("blur", "--size", 21, "--layers", *net.main_layers, "--shard", f"{index}/2")
    cli("merge", "results", "--no-figures")
    found = analysis.load("results/blur.nc").sel(size=21, blur=0)
    for layer, centre in centres(net).items():
        expected = net.record(moved(stimuli.shapes(21), centre), layer)[layer]
        best = expected[found["best_shape"].sel(layer=layer), np.arange(net.units[layer])]
        for ours in found["maximum"].sel(layer=layer).values, best:
            assert_close(ours, expected.max(axis=0), 1e-6)  # `record` rounds by its layers
    assert "76 is the largest" in run("blur", "--out", "large", status=1)


def test_caffenets_pool5_is_shown_shapes_on_pixel_129(small):
    found = analysis.blur.BlurStudy(small, ["pool5"], [31]).measure().sel(size=31, blur=0)
    expected = small.record(np.roll(stimuli.shapes(31), (16, 16), (1, 2)), "pool5")["pool5"]
    np.testing.assert_array_equal(found["maximum"], expected.max(axis=0))


def test_colours_are_relative_to_the_networks_own_mean(net):
    study = ColourStudy(net, net.main_layers[:1], [21], [("red", "black")])
    image = Showing.of(study.blocks[0]).stimuli[1]
    np.testing.assert_allclose(image[::-1, 44, 44] + MEAN_RGB, [255, 0, 0], atol=1e-3)
    np.testing.assert_allclose(image[::-1, 0, 0] + MEAN_RGB, [0, 0, 0], atol=1e-3)


def test_the_short_cuts_give_the_bits_of_every_stimulus_in_its_whole_frame(net):
    layers = [net.main_layers[1], net.main_layers[-1]]
    assay = BoundaryAssay(net, dict.fromkeys(layers, 37), textures=8, directions=4)
    study = analysis.blur.BlurStudy(net, layers[:1], [21])
    for layer, texture, number in (layers[0], 7, -9), (layers[1], 6, -2):
        shown = assay.sets[layer]
        whole = net.record(shown[shown.labels["texture"] == texture], layer)[layer]
        np.testing.assert_array_equal(assay.blocks[number].measure()[0], whole)
    showing = Showing.of(study.blocks[5])
    np.testing.assert_array_equal(responses_to_shapes(*showing)[0], showing.responses())


def test_the_boundary_passes_through_the_fields_centre(net):
    layer = net.main_layers[1]
    shown = BoundaryAssay(net, {layer: 37}, textures=8).sets[layer]
    step = (shown.labels["kind"] == "luminance edge") & (shown.labels["blur"] == 0)
    rightward = shown[int((step & (shown.labels["direction"] == 0)).argmax())]
    assert rightward.shape == (SIDE, SIDE) and rightward[7, 39:42].tolist() == [-50, 0, 50]
    within = shown[int((shown.labels["kind"] == "sharp").argmax())][22:59, 22:59]
    assert (within.mean(), within.std()) == pytest.approx((0, 50), abs=1e-3)


@pytest.mark.slow
def test_a_residual_units_parts_sum_to_its_response(run, cli, net):
    first, projected, identity, _ = net.main_layers
    run("boundary", "--textures", 8, "--directions", 4, "--no-figures")
    stored = analysis.load("results/circuits.nc")
    total = stored["contribution"].sum("channel") + stored["bias"]
    assert_close(total.values, stored["response"].values)
    for layer, below, width in (projected, first, 5), (identity, projected, 3):
        cli("circuit", "results", f"{layer}:2")
        rows = table(f"results/figures/circuit-{layer}-2-boundary.csv")
        assert [row["source"].startswith(f"{below}:") for row in rows].index(True) == width
    shortcut = {row["source"] for row in rows[3:-1] if float(row["preferred"])}
    assert shortcut <= {f"{projected}:2"}


def test_images_get_the_networks_own_size_and_mean(run, cli, net, tmp_path):
    image = pixels(SIDE, SIDE, 4)
    image[..., 3] = 255 * (np.arange(SIDE) < 60)
    Image.fromarray(image).save("a.png")
    rgb = np.where(image[..., 3:], image[..., :3], MEAN_RGB)
    x = np.float32(rgb - MEAN_RGB).transpose(2, 0, 1)[None, ::-1]
    layer, scores = net.main_layers[2:]
    run("record", "a.png", "--no-figures")
    assert_close(analysis.load("results/responses.nc")[layer].values, net.record(x, layer)[layer])
    run("scan", "a.png")
    scan = analysis.load("results/scan.nc")
    maps = net.forward(x, [layer, scores])
    top = scan["response"].sel(layer=layer, kind="top", rank=1)
    assert_close(top.values, maps[layer][0].max(axis=(1, 2)))
    winners = Illustrator(scan).pictures(layer, 0)
    np.testing.assert_array_equal(winners.images[0, 0], rgb)
    place = np.unravel_index(maps[layer][0, 0].argmax(), (11, 11))
    guided = net.deconv_patches(x, layer, [0], [place], guided=True)
    np.testing.assert_allclose(winners.deconvs[0], np.int16(for_display(guided, 0.005)), atol=1)
    best = run("classify", "a.png", "--resize", "crop").splitlines()[1].split()
    odds = np.exp(np.float64(maps[scores][0]))
    assert float(best[0]) == pytest.approx(odds.max() / odds.sum(), abs=1e-4)


@pytest.mark.slow
def test_the_report_and_a_sheet_after_the_file_has_moved(cli, file, net, tmp_path, page):
    mine = "--weights", shutil.copy(file, "first.onnx"), "--preprocessing", FORM
    cli("scan", save_images(tmp_path / "in", 3), *mine)
    cli("blur", "--size", 21, *mine, "--no-figures")
    cli("boundary", "--textures", 8, "--directions", 4, *mine, "--no-figures")
    Path("first.onnx").rename("second.onnx")
    Path("names.txt").write_text("\n".join("abcdefg"))
    _, _, layer, scores = net.main_layers
    assert "no longer at" in cli("show", "results", f"{layer}:1", status=1)
    cli("show", "results", f"{layer}:1", "--weights", "second.onnx")
    assert "left out" not in cli(
        "report", "results", "--weights", "second.onnx", "--labels", "names.txt"
    )
    page.goto((tmp_path / "results" / "index.html").as_uri() + f"#{layer}:1")
    page.wait_for_selector("text=Circuit: the leading channels")
    page.goto((tmp_path / "results" / "index.html").as_uri() + f"#{scores}:2")
    page.wait_for_selector(f"h2 >> text={scores}:2 c")


def test_the_memos_tile_lies_on_the_field(net, monkeypatch):
    layer = net.main_layers[1]
    seen, record = [], net.record
    monkeypatch.setattr(net, "record", lambda batch, x: seen.append(batch) or record(batch, x))
    analysis.memo.MemoExperiment(net, layer, sets=1, afferents=3).measure()
    shown = seen[-1]
    np.testing.assert_array_equal(shown[0][9:73, 9:73], 128 * stimuli.random_tiles(0)[0])


def test_a_submitted_task_gets_the_same_network_and_enough_memory(cli, file, net, monkeypatch):
    job = "blur", "--size", 21, "--weights", file, "--preprocessing", FORM
    script = cli("submit", "--shards", 2, "--dry-run", *job)
    task = next(line for line in script.splitlines() if line.startswith("exec"))
    (source,) = (word[10:] for word in shlex.split(task) if word.startswith("--weights="))
    assert alexnet_np.load(source).model.sha256 == net.model.sha256 and "--mem=2G" in script
    monkeypatch.setattr(alexnet_np.Network, "memory_needed", lambda _, __, threads: threads << 30)
    assert "--mem=5G" in cli("submit", "--shards", 2, "--cpus", 4, "--dry-run", *job)


def test_an_operator_that_we_lack_matters_only_below_the_layers_asked_for(cli, net, tmp_path):
    mine = "--weights", write_network(tmp_path / "odd.onnx", "Sigmoid"), "--preprocessing", FORM
    save_images(tmp_path / "in", 2)
    assert "Sigmoid" in cli("scan", "in", *mine, status=1)
    cli("scan", "in", *mine, "--layers", net.main_layers[1])
    cli("show", "results", f"{net.main_layers[1]}:0")
    assert "does not say what input" in cli("scan", "in", *mine[:2], "--out", "other", status=1)
