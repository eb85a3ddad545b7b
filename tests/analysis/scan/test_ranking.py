import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import stimuli
from analysis.scan import ranking
from analysis.scan.search import Scan
from tests.support import noise


@given(st.integers(1, 30), st.integers(1, 5), st.integers(1, 8), st.integers(0, 4), st.randoms())
def test_workers_may_drop_by_a_stale_ranking(count, top, batch, lag, random):
    """Each batch sees the ranking as it was ``lag`` batches ago, as on many threads."""
    responses = np.float32([[random.randint(-3, 3) for _ in range(4)] for _ in range(count)])
    images = np.int32([-1 if random.random() < 0.2 else n for n in range(count)])
    cells = np.arange(count * 4, dtype=np.int32).reshape(count, 4)
    best = ranking.empty(top, 4)
    history = [best[0][-1].copy()] * (lag + 1)
    for start in range(0, count, batch):
        part, least, own = slice(start, start + batch), history[-1 - lag], ranking.empty(top, 4)
        own[0][...] = least
        ranking.offer(own, -1, responses[part], images[part], cells[part])
        ranking.admit(best, *ranking.contenders(own, 0, least))
        history.append(best[0][-1].copy())
    for unit in range(4):
        read = sorted((responses[n, unit], n, cells[n, unit]) for n in images if n >= 0)
        expected = [(-response, n, cell) for response, n, cell in read] + [(-np.inf, -1, 0)] * top
        assert list(zip(*(entries[:, unit] for entries in best), strict=True)) == expected[:top]


def test_a_worker_hands_over_nothing_that_cannot_rank(small):
    stack = np.tile(noise(2, 3, 227, 227), (2, 1, 1, 1))
    job = Scan(small, stimuli.open_images(stack, stack="input"), ["conv2"], top=1)
    job.begin(shard := job.new_shard())
    compute = job.computer(shard)
    first = compute(range(2))
    job.absorb(shard, range(2), first)
    again = compute(range(2, 4))  # the same two images
    counts = [sum(len(lists) for lists, _ in contenders) for contenders, _ in (first, again)]
    assert (counts, again[1]["winners"]) == ([2 * small.units["conv2"], 0], {})
