"""The manual's examples, in order, with untrained weights in the place of the download."""

import importlib.util
import os
import re
import shlex

import jupytext
import nbformat
import pytest

import alexnet_np
from analysis.cli.parser import parse
from tests import caffemodels
from tests.support import PROGRAM, ROOT, need, run, save_images
from weights import Graph

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"  # `make tutorial` runs its script, on trained weights
V4 = ROOT / "docs" / "v4.md"  # it has a test of its own, on trained weights
WITH_EXAMPLES = [
    page
    for page in PAGES
    if page not in (TUTORIAL, V4) and re.search(r"(?m)^(```python|alexnet-np )", page.read_text())
]


def name_of(page):
    return str(page.relative_to(ROOT))


def anchors(page):
    """As a forge makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or anchor in anchors(linked)


def test_the_tutorial_opens_as_a_notebook_and_its_page_is_up_to_date():
    script = jupytext.read(TUTORIAL.with_suffix(".py"))
    notebook = nbformat.reads(jupytext.writes(script, "ipynb"), as_version=4)
    nbformat.validate(notebook)
    assert {cell.cell_type for cell in notebook.cells} == {"markdown", "code"}
    cells = [
        f"```python\n{cell.source}\n```" if cell.cell_type == "code" else cell.source
        for cell in notebook.cells
    ]
    outputs = r"(?s)\n\n(```text\n.*?```|!\[[^]]*\]\(pictures/tutorial-\d+\.png\))"
    _notice, page = re.sub(outputs, "", TUTORIAL.read_text()).split("\n\n", 1)
    assert page == "\n\n".join(cells) + "\n", "run `make pictures`"


def test_the_citation_has_this_version():
    assert f"\nversion: {alexnet_np.__version__}\n" in (ROOT / "CITATION.cff").read_text()


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
@pytest.mark.slow
def test_examples_run(page, cli, tmp_path, monkeypatch, untrained, narrow_resnet):
    text = page.read_text()
    file = caffemodels.write(Graph(untrained.up_to("conv2"), "short"), tmp_path / "w.caffemodel")
    short = alexnet_np.load(file)
    usual = untrained if page.name == "stimuli.md" else short

    def stand_in(name, load=alexnet_np.load, **_):
        if str(name).endswith("twin.safetensors"):
            return load(name)
        return narrow_resnet if name == "resnet18" else usual

    monkeypatch.setattr(alexnet_np, "load", stand_in)
    save_images(
        tmp_path,
        ["cat.jpg", "photos/a.jpg", "photos/b.jpg", "my-stimuli/1.png", "my-stimuli/2.png"],
    )
    variables, missing = {}, []
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", text):
        optional = re.findall("import (rsatoolbox|timm)", code)
        if absent := [name for name in optional if not importlib.util.find_spec(name)]:
            missing += absent
        elif language == "python" and not code.startswith("# analysis/"):  # see test_extending
            exec(code, variables)
        for line in re.findall(r"(?m)^alexnet-np (.*)", code):
            words = shlex.split(line, comments=True)
            # Those for a login node are only parsed here; test_slurm runs their like.
            parse(words) if "fetch" in code or "submit" in code else cli(*words)
    need(not missing, f"{' and '.join(missing)} for one example; the others ran")


@pytest.mark.slow
def test_the_page_on_v4_runs_on_the_labs_files(fetched, shared, tmp_path):
    text = V4.read_text().replace("\\\n", "")
    for name in re.findall(r"(?m)^curl .*/(.*)", text):
        os.symlink(shared / "recordings" / name, tmp_path / name)
    said = ""
    for line in re.findall(r"(?m)^alexnet-np (?!fetch)(.*)", text):
        said += run(*PROGRAM, *shlex.split(line), cwd=tmp_path)
    code = "".join(re.findall(r"(?s)```python\n(.*?)```", text))
    run(PROGRAM[0], "-c", code, cwd=tmp_path)
    assert "the median held-out r is 0.65" in said
    assert (tmp_path / "v4/figures/neurons-fields.png").exists()
    assert len(list(tmp_path.glob("for-the-rig/*.png"))) >= 2
