"""The manual's examples, in order, with untrained weights in the place of the download."""

import importlib.util
import re
import shlex

import pytest

import alexnet_np
from analysis import cli as command_line
from tests.support import ROOT, need, save_images

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# What a page takes for granted.
BEFORE = {"commands.md": ["blur", "--size", 31, "--layers", "conv2", "--no-figures"]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_resolve(page, cli, tmp_path, monkeypatch, untrained):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or anchor in re.sub(
            r"(?m)^#+ (.*)", lambda m: m[1].lower().replace(" ", "-"), linked.read_text()
        )
    short = alexnet_np.Network(type(untrained.model)(untrained.up_to("conv2"), "untrained"))
    monkeypatch.setattr(
        alexnet_np, "load", lambda _: untrained if page.name == "stimuli.md" else short
    )
    save_images(
        tmp_path,
        ["cat.jpg", "photos/a.jpg", "photos/b.jpg", "my-stimuli/1.png", "my-stimuli/2.png"],
    )
    if page.name in BEFORE:
        cli(*BEFORE[page.name])
    variables, missing = {}, []
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", text):
        if "import rsatoolbox" in code and not importlib.util.find_spec("rsatoolbox"):
            missing.append("rsatoolbox")
        elif language == "python":
            exec(code, variables)
        for line in re.findall(r"(?m)^alexnet-np (.*)", code):
            words = shlex.split(line, comments=True)
            # Those for a login node are only parsed here; test_cluster runs their like.
            command_line.parse(words) if "fetch" in code or "submit" in code else cli(*words)
    need(not missing, "rsatoolbox for one example; the others ran")
