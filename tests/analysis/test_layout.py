"""The shared code knows the experiments only through the registry."""

import ast
import collections
import graphlib
import re
import sys

import pytest

from analysis import registry
from analysis.report.experiment import Experiment
from tests.support import ROOT, run

FOLDERS = {entry.folder for entry in registry.EXPERIMENTS}
PACKAGES = "alexnet_np", "analysis", "hmax", "stimuli", "weights"
FILES = {
    path.relative_to(ROOT).with_suffix("").parts: path
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
}


def imported(path):
    """The modules of ours that a file imports, anywhere in it, each as a tuple of names."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        names = []
        if isinstance(node, ast.Import):
            names = [tuple(alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            module = (*start, *filter(None, (node.module or "").split(".")))
            names = [(*module, alias.name) for alias in node.names]
        for name in names:
            options = name, (*name, "__init__"), name[:-1], (*name[:-1], "__init__")
            yield from [option for option in options if option in FILES][:1]


def folders_imported_by(folder):
    paths = (ROOT / "analysis" / folder).rglob("*.py")
    return {name[1] for path in paths for name in imported(path) if name[0] == "analysis"}


@pytest.mark.parametrize("shared", ["running", "results", "report", "studies", "cli"])
def test_shared_code_imports_no_experiment(shared):
    folders = folders_imported_by(shared)
    assert shared in folders and not folders & FOLDERS
    assert ("registry" in folders) == (shared in ("report", "studies", "cli"))


def test_only_the_command_line_imports_it():
    others = {path.parent.name for path in ROOT.glob("analysis/*/__init__.py")} - {"cli"}
    assert not [folder for folder in others if "cli" in folders_imported_by(folder)]


@pytest.mark.parametrize("depth", [None, 2], ids=["files", "folders"])
def test_no_imports_go_in_a_circle(depth):
    needs = collections.defaultdict(set)
    for name, path in FILES.items():
        needs[name[:depth]] |= {other[:depth] for other in imported(path)} - {name[:depth]}
    # alexnet_np.run is the entry point, which only starts the command line.
    needs["alexnet_np", "run"] = set()
    assert len(needs) > 50
    graphlib.TopologicalSorter(needs).prepare()


def test_every_experiments_folder_is_in_the_registry():
    declared = {path.parent.name for path in ROOT.glob("analysis/*/experiment.py")}
    assert declared == FOLDERS | {"report", "cli"}


@pytest.mark.parametrize("package", PACKAGES)
def test_type_checkers_are_told_of_our_annotations(package):
    assert (ROOT / package / "py.typed").exists()


def test_help_groups_every_command_with_the_users_own_data_first(cli):
    listed = re.findall(r"(?m)^  ([a-z]+) {2,}", cli("--help"))
    assert listed[:3] == ["record", "scan", "neurons"] and len(set(listed)) == len(listed)
    assert {entry.command for entry in registry.EXPERIMENTS if entry.help} < set(listed)


def test_a_misspelt_declaration_is_an_error():
    with pytest.raises(TypeError, match="'colums'"):
        type("Mine", (Experiment,), {"colums": lambda self, layer, results: ()})


@pytest.mark.parametrize(
    ("words", "absent"),
    [
        ([], ["numpy", "analysis.blur"]),
        (["scan"], ["numpy", "analysis.blur"]),
        (["blur"], ["numba", "analysis.scan"]),
        (["record"], ["numba", "analysis.blur"]),
    ],
)
def test_help_imports_only_the_chosen_commands_options(words, absent):
    code = (
        "import atexit, sys; from analysis.cli import main;"
        "atexit.register(lambda: print('imported', *sys.modules)); main()"
    )
    usage, modules = run(sys.executable, "-c", code, *words, "--help").split("imported")
    assert "--threads" in usage and not set(modules.split()) & set(absent)
