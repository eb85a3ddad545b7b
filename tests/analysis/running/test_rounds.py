"""Seeded rounds of kill, damage and rerun, over every job. A few run here, and all 100 in CI."""

import collections
import os
import random
import re
import shutil
import signal
import threading
from pathlib import Path

import pytest

import alexnet_np
from analysis.cli import main
from tests.support import save_images

from .. import careless
from ..careless import Fork

JOBS = {
    "blur": "blur --layers conv1 --size 9 --weights {weights}",
    "colour": "blur --layers conv1 --size 9 --foreground red --weights {weights}",
    "boundary": (
        "boundary --layers conv2 --textures 8 --directions 4 --blurs 0.1 --offsets 0"
        " --weights {weights}"
    ),
    "hmax": "hmax --sets 3",
    "scan": "scan {images} --top 3 --weights {weights}",
    "record": "record {images} --csv --weights {weights}",
    "maps": "record {images} --maps --layers conv2 relu2 --weights {weights}",
}
ROUNDS = 100 if os.environ.get("CI") else len(JOBS)
SHARDS = 3
SIGNALS = signal.SIGKILL, signal.SIGTERM, signal.SIGINT
#: The files to damage.
TARGETS = "shards/*/*.rows", "shards/*/*.npz", ".written.jsonl", "*.nc"


@pytest.fixture(scope="module")
def unbroken(small_file, tmp_path_factory):
    """Each job's command, and the folder that it fills when it is left in peace."""
    home, found = tmp_path_factory.mktemp("unbroken"), {}
    images = save_images(home / "images", 12)
    for name, line in JOBS.items():
        words = [word.format(images=images, weights=small_file) for word in line.split()]
        found[name] = [*words, "--no-figures"], home / name
        assert main([*found[name][0], "--out", str(home / name)]) == 0
    return found


class Round:
    def __init__(self, seed, command, expected, out):
        self.random, self.expected, self.out = random.Random(seed), expected, out
        self.command, self.is_sharded = [*command, "--out", out], seed % 2 == 1
        self.merge = ["merge", out, "--no-figures"]
        self.events = set()

    def commands(self, shards=range(SHARDS)):
        if not self.is_sharded:
            return [self.command]
        return [*([*self.command, "--shard", f"{i}/{SHARDS}"] for i in shards), self.merge]

    def run(self, command, *changes):
        status, said = Fork(command, careless.saving_often, *changes).wait()
        if status in (0, 1):
            assert status == 0 or "alexnet-np: " in said, said
        else:
            assert abs(status) % 128 in SIGNALS, (status, said)
        self.check_values()
        return status, said

    def check_values(self):
        """At every moment, a result is right or is refused, and a table is right."""
        for path in self.expected.glob("*.csv"):
            if (self.out / path.name).exists():
                assert (self.out / path.name).read_bytes() == path.read_bytes()
        for path in self.expected.glob("*.nc"):
            try:
                if (self.out / path.name).exists():
                    careless.assert_same_result(self.out / path.name, path)
            except alexnet_np.InputError:
                assert "damaged: *.nc" in self.events

    def interrupt(self, command):
        """Send a signal at one of the command's operations on its files, or a little later."""
        if command is self.merge:
            phase, part, most = "merge", str(self.out), 80
        elif self.is_sharded or self.random.random() < 0.5:
            phase, part, most = "work", "-of-", 22 if self.is_sharded else 45
        else:
            phase, part, most = "final write", ".nc.", 0
        counted = careless.touching(str(self.out), skipped=self.random.randrange(45))
        moment = careless.touching(part, skipped=self.random.randrange(most or 1))
        if phase == "final write":
            moment = careless.after(moment, counted)
        number, delay = self.random.choice(SIGNALS), self.random.choice([0, 0.01])
        send = careless.send(number)
        timer = threading.Timer(self.random.uniform(0, delay), send)
        status, _ = self.run(command, careless.at(moment, timer.start if delay else send))
        if status not in (0, 1):
            self.events |= {"interrupted", f"interrupted: {phase}", number.name}

    def damage(self):
        if self.random.random() < 0.06 and self.out.exists():
            shutil.rmtree(self.out)
            self.events |= {"damaged", "damaged: DIR"}
        found = {t: sorted(p for p in self.out.glob(t) if p.stat().st_size) for t in TARGETS}
        if not (targets := [target for target in TARGETS if found[target]]):
            return
        target = self.random.choice(targets)
        path = self.random.choice(found[target])
        place = self.random.randrange(path.stat().st_size)
        match self.random.choice(["cut", "delete", "zero", "flip"]):
            case "cut":
                os.truncate(path, place)
            case "delete":
                path.unlink()
            case "zero":
                careless.zero(path, place // 512 * 512, self.random.choice([512, 4096]))
            case "flip":
                flipped = path.read_bytes()[place] ^ 1 << self.random.randrange(8)
                careless.overwrite(path, place, bytes([flipped]))
        self.events |= {"damaged", f"damaged: {target}"}

    def recover(self):
        """Carry on from the last command, and do whatever a refusal says."""
        todo, told = self.commands()[-1:], []
        while todo:
            status, said = self.run(todo.pop(0))
            if status:
                told.append(said)
                assert len(told) < 6, told
                todo = self.obey(said.rpartition("alexnet-np: ")[2])
            elif not todo and not self.is_whole():
                # A merge cannot know of a job whose every file is gone.
                assert self.is_sharded and None not in told and "damaged" in self.events, said
                told.append(None)
                todo = self.commands()

    def obey(self, message):
        if re.search("holds no shards|does not exist", message):
            return self.commands()
        self.events.add("refused")
        if damaged := re.search(r"(\S+\.nc) is damaged.*Move it away", message):
            Path(damaged[1]).rename(self.out.with_suffix(".away"))
            return self.commands()
        if spans := re.findall(rf"rerun --shard I/{SHARDS} for I in ([\d,-]+)", message):
            ends = [span.split("-") for span in ",".join(spans).split(",")]
            return self.commands({i for e in ends for i in range(int(e[0]), int(e[-1]) + 1)})
        assert re.search("is not our table.*pass --overwrite", message), message
        self.command = [*self.command, "--overwrite"]
        return self.commands()

    def is_whole(self):
        return careless.files_in(self.expected) <= careless.files_in(self.out)

    def play(self):
        commands = self.commands()
        for command in commands:
            if command is commands[-1] or self.random.random() < 0.5:
                self.interrupt(command)
                self.damage()
                if command is self.merge or self.random.random() < 0.3:
                    continue
            if self.is_sharded:
                self.run(command)
            else:
                self.interrupt(command)
                self.damage()
        self.recover()
        if self.random.random() < 0.3:  # now there is a finished result to damage
            self.damage()
            self.recover()
        assert not list(self.out.rglob("*.partial"))
        assert Fork(["status", self.out]).finish().count(": done, in ") == len(
            list(self.expected.glob("*.nc"))
        )


@pytest.mark.slow
def test_kill_damage_and_rerun_give_the_unbroken_values(unbroken, tmp_path):
    counts = collections.Counter()
    for seed in range(ROUNDS):
        name = list(JOBS)[seed % len(JOBS)]
        one = Round(seed, *unbroken[name], tmp_path / f"{seed}-{name}")
        try:
            one.play()
        except BaseException as error:
            error.add_note(f"in round {seed}, of {name}, after {sorted(one.events)}")
            raise
        counts.update(one.events)
    print(dict(sorted(counts.items())))
    assert counts["interrupted"] >= 0.7 * ROUNDS and counts["damaged"] >= 0.7 * ROUNDS
    if ROUNDS == 100:
        kinds = [f"interrupted: {phase}" for phase in ("work", "final write", "merge")]
        kinds += [f"damaged: {target}" for target in (*TARGETS, "DIR")]
        assert all(counts[kind] >= 5 for kind in [*kinds, "refused", *(s.name for s in SIGNALS)])
