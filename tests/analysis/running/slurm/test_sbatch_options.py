import shlex
import sys

import pytest

from alexnet_np.kernels.errors import InputError
from analysis.cli.parser import parse
from analysis.running.slurm.sbatch_options import split
from tests.support import run

JOBS = "scan", "blur"
OWN = {"shards": True, "out": True, "dry-run": False}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--qos normal", "--qos=normal"),
        ("--qos=normal -q high", "--qos=normal --qos=high"),
        ("-p cpu -t 30 -A x -c 4", "--partition=cpu --time=30 --account=x --cpus-per-task=4"),
        ("-pcpu -t1-00:00", "--partition=cpu --time=1-00:00"),
        ("-J scan --comment blur", "--job-name=scan --comment=blur"),
        ("-Hs -OJ scan", "--hold --oversubscribe --overcommit --job-name=scan"),
        ("-vpcpu", "--verbose --partition=cpu"),
        ("--requeue --exclusive", "--requeue --exclusive"),
        ("--exclusive=user --nice", "--exclusive=user --nice"),
        ("--nice 5 --nice -5 -k -koff", "--nice=5 --nice=-5 --no-kill --no-kill=off"),
        ("--part cpu --reserv=a --test", "--partition=cpu --reservation=a --test-only"),
        ("--mem 1G --time 5 --cluster a", "--mem=1G --time=5 --clusters=a"),
        ("--comment 'a b=c' --wckey=", "'--comment=a b=c' --wckey="),
        ("--comment -x -J --odd", "--comment=-x --job-name=--odd"),
        ("--x11 --site-a=1 --site-b 2 --x11", "--x11 --site-a=1 --site-b=2 --x11"),
        ("--outp log --", "--output=log"),
    ],
)  # fmt: skip
def test_spellings(typed, meant):
    words = ["--out", "scan", *shlex.split(typed), "blur", "-p", "scan", "--qos=x"]
    assert split(words, JOBS, OWN) == (["--out=scan"], shlex.split(meant), words[-4:])


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        *((f"{array} scan", "--shards") for array in ("-a0", "-Ha 0", "--arr 0", "--array=0")),
        ("--wrap ls scan", "--wrap"),
        ("-D /tmp scan", "--chdir"),
        ("--uid=1 scan", "--uid"),
        ("--mem-per 1G scan", "--mem-per-cpu, --mem-per-gpu"),
        ("--hold=yes scan", "takes no value"),
        ("-Hz scan", "no option -z"),
        ("--comment --dry-run scan", "--comment needs a value"),
        ("-p", "--partition needs a value"),
        ("--qos scan photos", "'scan', which is the value of --qos"),
        ("--hold scna photos", "one of scan, blur, got 'scna'"),
    ],
)  # fmt: skip
def test_refusals(typed, cause):
    with pytest.raises(InputError, match=cause):
        split(typed.split(), JOBS, OWN)


def test_the_command_line(cli):
    typed = "--overwrite --out submit submit -pcpu -c 4 --shards 3 -J record -q a scan record"
    submit, sbatch, entry, own, options = parse(typed.split()).arguments
    assert (options.out, submit.partition, submit.cpus, submit.shards) == ("submit", "cpu", 4, 3)
    assert (entry.command, own.sources, options.overwrite) == ("scan", ("record",), True)
    assert sbatch == ["--job-name=record", "--qos=a"]
    assert parse(["scan", "submit"]).arguments[1].sources == ("submit",)
    assert "--at-once" in cli("submit", "-h")
    assert "cannot pass --array" in cli("submit", "--shards", 2, "-a0", "scan", ".", status=2)
    assert "--qos=a" in cli("submit", "--shards", 2, "scan", ".", "--qos=a", status=2)


def test_it_is_light():
    run(
        sys.executable,
        "-c",
        "import sys, analysis.running.slurm.sbatch_options; assert 'numpy' not in sys.modules",
    )
