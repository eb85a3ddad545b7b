"""The manual's examples, in order, with untrained weights in the place of the download."""

import importlib.util
import re
import shlex

import pytest

import alexnet_np
from analysis.cli.parser import parse
from tests import caffemodels
from tests.support import ROOT, need, save_images
from weights import Graph

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_resolve(page, cli, tmp_path, monkeypatch, untrained):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or anchor in re.sub(
            r"(?m)^#+ (.*)", lambda m: m[1].lower().replace(" ", "-"), linked.read_text()
        )
    file = caffemodels.write(Graph(untrained.up_to("conv2"), "short"), tmp_path / "w.caffemodel")
    short = alexnet_np.load(file)
    monkeypatch.setattr(
        alexnet_np, "load", lambda _, **__: untrained if page.name == "stimuli.md" else short
    )
    save_images(
        tmp_path,
        ["cat.jpg", "photos/a.jpg", "photos/b.jpg", "my-stimuli/1.png", "my-stimuli/2.png"],
    )
    variables, missing = {}, []
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", text):
        if "import rsatoolbox" in code and not importlib.util.find_spec("rsatoolbox"):
            missing.append("rsatoolbox")
        elif language == "python" and not code.startswith("# analysis/"):  # see test_extending
            exec(code, variables)
        for line in re.findall(r"(?m)^alexnet-np (.*)", code):
            words = shlex.split(line, comments=True)
            # Those for a login node are only parsed here; test_slurm runs their like.
            parse(words) if "fetch" in code or "submit" in code else cli(*words)
    need(not missing, "rsatoolbox for one example; the others ran")
