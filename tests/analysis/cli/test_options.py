"""One definition of each option serves Python, the command line and `submit`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import alexnet_np
from analysis import registry
from analysis.blur import BlurStudy
from analysis.boundary import BoundaryAssay
from analysis.cli import main
from analysis.cli.parser import parse
from analysis.memo import MemoExperiment

JOBS = [entry for entry in registry.EXPERIMENTS if entry.help and not entry.viewer]


def values_of(field):
    least, most = max(field.option.least, -(2**32)), min(field.option.most, 2**32)
    one = {
        bool: st.booleans(),
        int: st.integers(least, most),
        float: st.floats(least, most),
        str: st.sampled_from(["a b", "é=1", "'x'"]),
    }[field.kind]
    one = st.sampled_from(field.option.choices) if field.option.choices else one
    if field.count is None:
        return one
    counts = (1, 3) if field.count == "+" else (field.count, field.count)
    return st.lists(one, min_size=counts[0], max_size=counts[1])


@pytest.mark.parametrize("entry", JOBS, ids=lambda entry: entry.command)
@given(data=st.data())
@pytest.mark.slow
def test_options_survive_the_trip_to_a_clusters_command_line(entry, data):
    kind = entry.module("options").CommandOptions
    options = kind(**{field.name: data.draw(values_of(field)) for field in kind.fields()})
    assert parse([entry.command, *options.words()]).arguments[1] == options


def test_a_path_is_made_absolute_for_a_cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    words = parse(["hmax", "--shapes", "mine", "--layer", "mine"]).arguments[1].words()
    assert words == [f"--shapes={tmp_path / 'mine'}", "--layer=mine"]


@pytest.mark.parametrize(
    ("typed", "make", "words"),
    [
        ("blur --size 0", lambda net: BlurStudy(net, ["conv2"], [0]), "from 1, got 0"),
        ("blur --size 3.5", lambda net: BlurStudy(net, ["conv2"], [3.5]), "a whole number"),
        ("hmax --sets 0", lambda _: MemoExperiment(sets=0), "from 1 to 10000"),
        ("hmax --sigma nan", lambda _: MemoExperiment(sigma=float("nan")), "a finite number"),
        ("boundary --seed -1", lambda net: BoundaryAssay(net, {"conv2": 51}, seed=-1), "from 0"),
    ],
)
def test_python_and_the_command_have_the_same_limits(cli, small, typed, make, words):
    assert words in cli(*typed.split(), status=2)
    with pytest.raises(alexnet_np.InputError, match=words):
        make(small)


def test_help_shows_the_defaults(cli):
    assert "(default: 31 155)" in " ".join(cli("blur", "--help").split())
    assert "(default: -0.125 0 0.125)" in " ".join(cli("export", "boundary", "--help").split())


def test_shared_options_may_come_before_the_command(cli):
    _, _, options = parse(["--out", "blur", "--threads", "1", "blur", "--overwrite"]).arguments
    assert (options.out, options.threads, options.overwrite) == ("blur", 1, True)
    assert "unrecognized arguments: --out" in cli("--out", "x", "status", ".", status=2)
    assert "--axes does not apply without --images" in cli("--axes", "HWN", status=1)


@pytest.mark.parametrize("error", [ValueError, KeyError])
def test_a_bug_of_ours_is_not_shown_as_the_users_mistake(monkeypatch, tmp_path, error):
    def broken(*_):
        raise error("a bug")

    monkeypatch.setattr(MemoExperiment, "_measure", broken)
    with pytest.raises(error, match="a bug"):
        main(["hmax", "--sets", "1", "--out", str(tmp_path)])


@pytest.mark.parametrize(
    ("twice", "once"),
    [
        ("blur --lesion conv1:5 --lesion conv1:9", "blur --lesion conv1:5,conv1:9"),
        ("--lesion conv1:5 blur --lesion conv1:9", "blur --lesion conv1:5,conv1:9"),
        ("blur --layers a --size 9 --layers b c --size 7", "blur --layers a b c --size 9 7"),
        ("lesion in --units a:1 --units a:2", "lesion in --units a:1 a:2"),
        ("blur --out here --overwrite --out here --overwrite", "blur --out here --overwrite"),
        (
            "submit --shards 2 --lesion a:1 blur --lesion a:2",
            "submit --shards 2 blur --lesion a:1,a:2",
        ),
    ],
)
def test_lists_that_are_given_twice_are_joined(twice, once):
    assert parse(twice.split()) == parse(once.split())


@pytest.mark.parametrize(
    "typed",
    [
        "blur --weights a --weights b",
        "--out a blur --out b",
        "record in --offset 1 2 --offset 3 4",
        "submit --shards 2 --weights a scan in --weights b",
        "submit --shards 2 --time 5 --time 9 blur",
    ],
)
def test_a_single_value_that_is_given_twice_is_refused(cli, typed):
    assert "is given twice" in cli(*typed.split(), status=2)


def test_class_names_are_found_from_a_clusters_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "names.txt").touch()
    options = parse(["lesion", "in", "--units", "a:1", "--labels", "names.txt"]).arguments[1]
    assert f"--labels={tmp_path / 'names.txt'}" in options.words()
