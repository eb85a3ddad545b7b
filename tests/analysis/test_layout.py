"""The shared code knows the experiments only through the registry."""

import ast
import sys

import pytest

from analysis import registry
from analysis.report.experiment import Experiment
from tests.support import ROOT, run

FOLDERS = {entry.folder for entry in registry.EXPERIMENTS}


def imported(path):
    """The folders and modules of `analysis` that a file imports from."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            module = (*start, *filter(None, (node.module or "").split(".")))
            names = [(*module, alias.name) for alias in node.names]
            yield from (name[1] for name in names if name[0] == "analysis")


@pytest.mark.parametrize("shared", ["running", "results", "report", "cli"])
def test_shared_code_imports_no_experiment(shared):
    found = {name for path in (ROOT / "analysis" / shared).rglob("*.py") for name in imported(path)}
    assert shared in found and not found & FOLDERS
    assert ("registry" in found) == (shared in ("report", "cli"))


def test_only_the_command_line_imports_it():
    paths = [path for path in ROOT.glob("analysis/*/**/*.py") if path.parent.name != "cli"]
    assert not [path for path in paths if "cli" in imported(path)]


def test_every_experiments_folder_is_in_the_registry():
    assert {path.parent.name for path in ROOT.glob("analysis/*/experiment.py")} == FOLDERS | {
        "running",
        "cli",
    }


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
