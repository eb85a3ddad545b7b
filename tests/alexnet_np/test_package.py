"""What ``import alexnet_np`` gives, costs and needs."""

import sys

import pytest

import alexnet_np
import stimuli
import weights
from tests.support import run

USE = """
import alexnet_np
try:
    print("works:", {})
except ImportError as error:
    print("refused:", error)
"""


def test_the_import_brings_neither_numpy_nor_numba():
    script = (
        "import alexnet_np, sys; alexnet_np.InputError; alexnet_np.set_threads(1);"
        "print({'numpy', 'numba'} & set(sys.modules))"
    )
    assert run(sys.executable, "-c", script).strip() == "set()"


def test_the_public_names():
    names = ["ERRORS", "InputError", "Network", "load", "preprocess", "set_threads"]
    assert dir(alexnet_np) == alexnet_np.__all__ == names
    assert not hasattr(alexnet_np, "lod")


def test_errors_covers_every_package_and_no_plain_value_error():
    for kind in alexnet_np.InputError, weights.DownloadError, stimuli.ImageError:
        assert issubclass(kind, alexnet_np.ERRORS) and issubclass(kind, ValueError)
    assert not issubclass(ValueError, alexnet_np.ERRORS)


def plant(folder, name):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("print('the wrong module')")
    return folder / name


def test_it_loads_beside_folders_of_data_and_modules_that_it_does_not_need(tmp_path, small_file):
    for name in "analysis.py", "hmax.py", "stimuli.py", "weights/notes.py":
        plant(tmp_path, name)
    script = USE.format(f"alexnet_np.load({str(small_file)!r})")
    assert run(sys.executable, "-c", script, cwd=tmp_path).startswith("works: <Network")


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("weights.py", "alexnet_np.load('untrained')"),
        ("weights/__init__.py", "alexnet_np.Network"),
        ("stimuli.py", "alexnet_np.preprocess"),
        ("stimuli/__init__.py", "alexnet_np.ERRORS"),
    ],
)
@pytest.mark.parametrize("first", ["", "import weights, stimuli"], ids=["unused", "imported"])
def test_a_module_that_shadows_ours_is_named(tmp_path, name, use, first):
    planted = plant(tmp_path, name)
    said = run(sys.executable, "-c", first + USE.format(use), cwd=tmp_path)
    assert f"refused: {planted} shadows" in said
    assert first or "the wrong module" not in said
