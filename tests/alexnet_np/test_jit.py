"""Other CPUs, and the cache of compiled code. Each case needs a process of its own."""

import os
import platform
import shutil
import sys

import pytest
from numba.core import registry

import weights
from alexnet_np.kernels import cache as compiled
from alexnet_np.kernels.jit import CPU_FEATURES
from tests.support import PROGRAM, ROOT, finish, run, start

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
GENERIC = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
POOL = """
import numpy as np
from alexnet_np.kernels.changes import EVERY
from alexnet_np.kernels.pooling import max_pool
out = np.zeros((1, 1, 1, 16), np.float32)
x = np.arange(64, dtype=np.float32).reshape(1, 2, 2, 16)
max_pool(x, np.float32(0), 0, 0, 2, 2, EVERY, out)
print("sum", out.sum())
"""
SUM = f"sum {float(sum(range(48, 64)))}"


def pool(cache, first="", **options):
    return start(sys.executable, "-c", first + POOL, ALEXNET_NP_CACHE=cache, **options)


@pytest.mark.parametrize(("cpu", "lanes"), [(AVX2, 8), (GENERIC, 4)], ids=["avx2", "generic"])
@pytest.mark.slow
def test_the_kernels_are_right_on_other_cpus(cpu, lanes):
    if lanes == 8 and not (platform.machine() == "x86_64" and "+avx2" in CPU_FEATURES):
        pytest.skip("this CPU cannot run AVX2")
    show = "from alexnet_np.kernels.vector import LANES; print('lanes', LANES)"
    assert f"lanes {lanes}" in run(sys.executable, "-c", show, **cpu)
    tests = (
        "alexnet_np/test_kernels.py",
        "hmax/test_stages.py",
        "caffe/test_verify.py::test_stored_outputs",
    )
    run(sys.executable, "-m", "pytest", "-q", *(f"tests/{name}" for name in tests), cwd=ROOT, **cpu)


@pytest.mark.slow
def test_shards_from_different_cpus_have_the_same_bits():
    if not (platform.machine() == "x86_64" and "+avx2" in CPU_FEATURES):
        pytest.skip("this CPU cannot run AVX2")
    script = (
        "import alexnet_np, hashlib, hmax; from tests.support import pixels;"
        "x = alexnet_np.preprocess(pixels(300, 400, 3))[None];"
        "scores = alexnet_np.load('untrained').forward(x)['fc8'];"
        "s1 = hmax.s1(x[:, 0, :90, :90] * [0.9**n for n in range(90)]);"  # fades, so both ways run
        "print(hashlib.sha256(scores.tobytes() + s1.tobytes()).hexdigest())"
    )
    assert len({run(sys.executable, "-c", script, **cpu).split()[-1] for cpu in ({}, AVX2)}) == 1


@pytest.mark.slow
def test_cold_starts_at_once_on_two_cpu_types(tmp_path):
    for process in [pool(tmp_path, **cpu) for cpu in ({}, GENERIC) * 3]:
        assert SUM in finish(process)
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 2
    for cpu in {}, GENERIC:
        assert finish(pool(tmp_path, **cpu)).strip() == SUM  # and no word of compiling


def test_a_damaged_entry_is_compiled_again(tmp_path):
    assert "Compiling" in finish(pool(tmp_path))
    (entry,) = tmp_path.glob("compiled/*/*")
    entry.write_bytes(entry.read_bytes()[:500])
    assert SUM in finish(pool(tmp_path))


@pytest.mark.parametrize(
    "change",
    [
        "import numba.core.ccallback; del caching.NullCache",
        "del compiler.CompileResult._reduce",
        "del compiler.CompileResult._rebuild",
        "compiler.CompileResult._rebuild = classmethod(lambda cls: None)",
        "del codegen.CPUCodegen.magic_tuple",
    ],
)
@pytest.mark.slow
def test_it_compiles_without_a_cache_if_numbas_private_api_changes(tmp_path, change):
    first = f"from numba.core import caching, codegen, compiler\n{change}"
    for _ in range(2):  # the second run may find what the first has left
        said = finish(pool(tmp_path, first))
        assert SUM in said and "ompil" in said


def test_we_compile_for_the_cpu_that_numba_does():
    *_, features = registry.cpu_target.target_context.codegen().magic_tuple()
    assert {f for f in CPU_FEATURES if "+" in f} == {f for f in features.split(",") if "+" in f}


@pytest.mark.parametrize("setting", ["", "~/elsewhere", "/scratch/cache"])
def test_compiled_code_lies_beside_the_downloads(monkeypatch, setting):
    monkeypatch.setenv("ALEXNET_NP_CACHE", setting)
    assert compiled.folder().parents[1] == weights.cache_folder()


@pytest.mark.slow
def test_an_edit_to_a_file_that_a_kernel_calls_takes_effect(tmp_path):
    shutil.copytree(ROOT / "alexnet_np", tmp_path / "alexnet_np")
    assert SUM in finish(pool(tmp_path / "cache", cwd=tmp_path))
    vector = tmp_path / "alexnet_np" / "kernels" / "vector.py"
    vector.write_text(vector.read_text() + "\nmaximum = minimum\n")
    assert "sum 0.0" in finish(pool(tmp_path / "cache", cwd=tmp_path))


@pytest.mark.slow
def test_nothing_needs_to_be_writable(tmp_path, small_file):
    nowhere = os.devnull + "/home"  # not even root can make this
    command = "blur", "--size", 31, "--weights", small_file, "--out", tmp_path
    run(
        *PROGRAM,
        *command,
        HOME=nowhere,
        ALEXNET_NP_CACHE="",
        XDG_CACHE_HOME="",
        XDG_CONFIG_HOME="",
        PYTHONDONTWRITEBYTECODE=1,
    )
    assert (tmp_path / "figures" / "blur-figure-3.pdf").exists()
