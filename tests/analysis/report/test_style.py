"""Sizes, notation, stamps and files of figures, and the check that all figures get."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import alexnet_np
import weights
from analysis.blur import figures as blur
from analysis.boundary import figures as boundary
from analysis.report import contents, figures, printing, style
from analysis.report.callouts import label_points
from analysis.report.figures import FigureSpec
from analysis.report.panels import Curve, Line, Maps, Panel, Strip, Texts
from analysis.report.sheet import pages
from analysis.results.folder import Folder
from analysis.results.opening import Results
from analysis.results.provenance import Provenance
from analysis.scan.figures import shapes_against_images
from analysis.sharpness import figures as sharpness
from tests.analysis import made_up
from tests.analysis.made_up import put
from tests.analysis.proofs import faults
from tests.support import save_images

BLUR = "blur", "--layers", "conv2", "--size", 9


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda axes: axes.figure.set_figwidth(4), "not a journal's size"),
        (lambda axes: axes.figure.set_figheight(10), "not a journal's size"),
        (lambda axes: axes.set_title("long " * 30), "runs off"),
        (lambda axes: axes.set_title("tiny", size=5), "under 6 pt"),
        (lambda axes: axes.set_title("b_max"), "not notation"),
        (lambda axes: [axes.text(0.1, 0.8, word) for word in ("one", "two")], "collides"),
        (lambda axes: axes.set_xticks([0.5, 0.52], ["first", "other"], rotation=45), "collides"),
        (lambda axes: axes.text(0.5, 0.5, "over", ha="center", va="center"), "struck through"),
        (lambda axes: axes.text(0.8, 0.2, "over", ha="center", va="center"), "covers a point"),
        (lambda axes: axes.scatter([0], [0.5]), "cut by an axis"),
        (lambda axes: axes.scatter([1.1], [0.5], clip_on=False), "cut by an axis"),
        (lambda axes: axes.legend(), "among the data"),
        (lambda axes: style.legend(axes.figure, axes.plot([], "r", label="x")), "is not drawn"),
        (lambda axes: style.legend(axes.figure, axes.plot(0.3, 0.1, "ro-", label="x")), "drawn"),
        (lambda axes: axes.imshow([[0, 1]], "RdBu"), "no colour bar"),
    ],
)  # fmt: skip
@style.styled()
def test_the_check_finds_each_fault(spoil, words):
    figure = style.new(2, style.COLUMN)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], label="line")
    axes.scatter([0.8], [0.2])
    axes.set(xlim=(0, 1), ylim=(0, 1))
    spoil(axes)
    (found,) = faults(figure)
    assert words in found


@pytest.fixture(scope="module")
def deep_network():
    """As many layers as ResNet-50, with lax units close to 0 and to each other."""
    layers = {f"res{2 + n // 4}{'abcd'[n % 4]}": 40 for n in range(16)} | {"fc1000": 40}
    study, rng = made_up.blur(layers), np.random.default_rng(0)
    study.attrs["about"] = json.dumps({"weights": "x", "fields": dict.fromkeys(layers, 51)})
    for layer in layers:
        x, y = rng.exponential(size=(2, 2, 40))
        put(study, layer, lax=True, strict=x > 2, above_sharp=x, above_blurriest=y)
    scan = made_up.scan(layers)
    scan["response"][:] = 1
    return study, scan, made_up.boundary(layers), made_up.sharpness(layers)


@pytest.mark.parametrize(
    "draw",
    [
        lambda study, *_: blur.b_max_histograms(study),
        lambda study, *_: blur.criteria_by_layer(study),
        lambda study, *_: blur.peak_amplitudes(study),
        lambda study, scan, *_: shapes_against_images(study, scan),
        lambda _, __, assay, ___: boundary.class_shares(assay, assay),
    ],
)
def test_a_deep_networks_figures_fit_a_page(deep_network, draw):
    assert faults(draw(*deep_network)) == []


def test_a_row_for_each_layer_goes_on_to_further_pages(deep_network):
    *_, photos = deep_network
    found = figures.paged(lambda part: part["layer"].values.tolist(), photos, sharpness.MOST_LAYERS)
    assert [len(set(page)) for page in found] == [5, 4, 4, 4]
    assert np.concatenate(found).tolist() == photos["layer"].values.tolist()


@style.styled()
def test_crowded_points_get_labels_that_cover_nothing():
    figure, (axes,) = style.panels(1, 2, 2.7)
    x, y = np.random.default_rng(0).normal(0.1, 0.04, (2, 25)).clip(0.02)
    axes.scatter(x, y, 9)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    label_points(axes, [(100 + n, x[n], y[n], "black") for n in range(8)])
    assert faults(figure) == []


def test_a_long_sheet_is_cut_into_pages_that_keep_every_panel():
    ticks = [0.0312, 0.0625, 0.125, 0.25, 0.5, 1]
    lines = [Line("here", [range(6)]), Line("absent", [[np.nan] * 6], "red")]
    names = Texts("file", [[f"a folder/$an_image$ with a long name {n}.png" for n in range(10)]])
    parts = Curve("b_max 4", ticks, "x", lines), Strip([Maps("map", np.ones((1, 10, 2, 2))), names])
    found = pages("Unit", [Panel(f"Part {n}", parts) for n in range(3)], 0)
    assert [
        [text.get_text() for text in page.texts if "Part" not in text.get_text()] for page in found
    ] == [["Unit"], ["Unit, continued"]]
    assert sum(len(page.axes) for page in found) == 6
    assert [faults(page) for page in found] == [[], []]
    pdf, png = io.BytesIO(), io.BytesIO()
    for page in found:
        printing.lay_out(page)
    printing.write(found, pdf, "pdf", None)
    printing.write(found, png, "png", None)
    assert b"/Count 2" in pdf.getvalue()
    assert Image.open(png).height == sum(int(300 * page.get_figheight()) for page in found)


def test_a_subscript_is_set_and_a_users_dollars_stay_text(tmp_path):
    layer = r"a$\b_$x"  # which is not valid as mathematics
    figure = blur.example_units(made_up.blur({layer: 1}), [0], layer)
    assert figure.axes[0].get_title() == "A\\$\\b_\\$x #0\n$b_{max}$ = 0"
    figure.savefig(tmp_path / "a.svg")
    written = (tmp_path / "a.svg").read_text()
    assert r">A$\b_$x #0</text>" in written and "b_{max}$ = 0<" not in written


def test_a_users_own_savefig_gives_editable_text_300_dpi_and_the_provenance(tmp_path):
    figure = blur.b_max_histograms(made_up.blur({"conv2": 2}), stamp=False)
    for suffix in "pdf", "png", "jpg":
        figure.savefig(tmp_path / f"a.{suffix}")
    pdf, png = (tmp_path / "a.pdf").read_bytes(), Image.open(tmp_path / "a.png")
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and made_up.CAFFENET.encode() in pdf
    assert png.width == 1050 and png.info["Description"].startswith("trained CaffeNet;")


def test_made_up_weights_always_keep_their_stamp(small):
    def stamp_of(model):
        return style.stamped(style.new(1), Provenance.of(model), stamp=False).get_supxlabel()

    assert stamp_of(small) == stamp_of(small.lesion({"conv2": [1]})) == ""
    assert stamp_of(small.control("shuffled")).startswith("SHUFFLED control of small")
    assert stamp_of(small.control("untrained").lesion({"conv2": [1]})).startswith("UNTRAINED")
    layers = small.model.layers
    assert stamp_of(alexnet_np.Network(weights.Graph(layers, "mine"))).startswith("mine")
    seeded = Provenance({"weights_sha256": "0"}, {"weights": "", "weights_source": "untrained"})
    assert "UNTRAINED" in style.stamped(style.new(1), seeded, stamp=False).get_supxlabel()


@pytest.fixture
def written(monkeypatch):
    """The stamp of each figure that is saved. They are blank, as drawing takes long."""
    stamps, lay_out = [], printing.lay_out
    blank = property(lambda _: lambda: Figure((3, 0.2)), lambda *_: None)
    monkeypatch.setattr(FigureSpec, "draw", blank, raising=False)
    monkeypatch.setattr(
        printing, "lay_out", lambda p: (stamps.append(p.get_supxlabel()), lay_out(p))
    )

    def since():
        found, stamps[:] = [*stamps], []
        return found

    return since


def test_the_option_and_a_new_style_redraw_and_nothing_else_does(
    cli, small_file, written, monkeypatch
):
    command = *BLUR, "--weights", small_file
    cli(*command)
    assert [stamp[:5] for stamp in written()] == ["", "small", "small", "small"]
    cli(*command, "--no-stamp")
    assert written() == [""] * 3
    png = Image.open("results/figures/blur-figure-3.png")
    sha256 = alexnet_np.load(small_file).model.sha256
    assert sha256 in png.info["Description"] and png.info["dpi"] == pytest.approx((300, 300), 1e-3)
    assert sha256.encode() in Path("results/figures/blur-figure-3.pdf").read_bytes()
    for words in ("merge", "results"), ("report", "results"):
        cli(*words, "--no-stamp")
    assert written() == []
    for viewer in "show", "circuit":
        cli(viewer, "results", "conv2:1", "--no-stamp")
        cli(viewer, "results", "conv2:1")
        assert [stamp[:5] for stamp in written()] == ["", "small"]
    monkeypatch.setattr(figures, "STYLE_VERSION", figures.STYLE_VERSION + 1)
    cli("report", "results", "--no-stamp")
    assert written() == [""] * 4


def test_the_command_says_why_made_up_weights_keep_their_stamp(
    cli, small_file, written, monkeypatch
):
    monkeypatch.setattr(Provenance, "is_made_up", True)
    assert cli(*BLUR, "--weights", small_file, "--no-stamp").count("keep their stamp") == 1
    assert [stamp[:5] for stamp in written()] == ["", "small", "small", "small"]


@pytest.fixture
def paper(cli, trained_file, tmp_path):
    """A folder with the blur study of the paper's units."""
    cli(*BLUR, "--weights", trained_file, "--no-figures")
    return "scan", save_images(tmp_path / "in", 2), "--layers", "conv2", "--weights", trained_file


def test_figure_2_gains_its_patches_with_a_scan_and_loses_only_them_with_the_images(cli, paper):
    def update():
        results = Results(Folder("results"))
        (spec,) = figures.update(
            [x for x in contents.figure_specs(results) if x.name == "blur-figure-2"], results
        )
        return spec.sources, Image.open("results/figures/blur-figure-2.png").size

    curves = update()
    cli(*paper)
    sources, (width, height) = update()
    assert (curves[0], sources) == (["blur"], ["blur", "scan"])
    assert width == curves[1][0] == 2160 and height > 1.7 * curves[1][1]
    shutil.rmtree("in")
    assert update()[0] == sources  # it is not drawn again
    Path("results/figures/blur-figure-2.pdf").unlink()
    assert update() == curves
