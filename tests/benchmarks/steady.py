"""``python -m tests.benchmarks.steady THREADS COMMAND...``: a command's steady work, for ever.

Once it is warm, it prints the time and the stimuli done after each step.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import alexnet_np
from analysis.cli import experiment, parser
from analysis.running.shards import Shard

#: An experiment's stimuli change as it goes, so this many parts of it take turns.
PARTS, STEPS_A_TURN = 8, 2


def forward():
    net = alexnet_np.load("untrained")
    batch = np.random.default_rng(0).normal(0, 50, (64, 3, 227, 227)).astype(np.float32)
    while True:
        net.forward(batch, "fc8")
        yield len(batch)


def shard_steps(job, index, count):
    """Yields the stimuli of each step of one shard, and starts again when it is done."""
    while True:
        with tempfile.TemporaryDirectory() as folder:
            shard, done = Shard(Path(folder, "shard"), job.provenance, job.length, index, count), 0
            job.begin(shard)
            for _ in job.advance(shard):
                yield (shard.done - done) * job.stimuli_per_item
                done = shard.done


def parts_of(words):
    if words == ["forward"]:
        return [forward()]
    network = [] if words[0] in ("hmax", "paperclips") else ["--weights", "untrained"]
    call = parser.parse([*words, *network, "--out", tempfile.mkdtemp()])
    _, (job, *_) = experiment.prepare(*call.arguments)
    count = 1 if job.images is not None else min(PARTS, job.length)
    return [shard_steps(job, index, count) for index in range(count)]


def main(threads, *words):
    alexnet_np.set_threads(int(threads))
    parts, stimuli = parts_of(list(words)), 0
    for part in parts:
        next(part)
    for part in itertools.cycle(parts):
        for count in itertools.islice(part, STEPS_A_TURN):
            stimuli += count
            print(time.perf_counter(), stimuli, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
