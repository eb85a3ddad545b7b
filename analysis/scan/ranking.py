"""Keeping each unit's best few responses.

An equal response never displaces one that came earlier. So when images arrive in order, the result
does not depend on how they were batched or sharded.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable

import numpy as np

from alexnet_np.kernels.jit import helper, kernel

#: (response, image, cell), as float32, int32 and int32 arrays of one shape. A ranking's are
#: (ranks, lists), largest first.
Entries = tuple[np.ndarray, np.ndarray, np.ndarray]
#: The list for which each entry is meant, and those entries. Those of one list are in its order.
Contenders = tuple[np.ndarray, Entries]


def empty(*shape: int) -> Entries:
    return (
        np.full(shape, -np.inf, np.float32),
        np.full(shape, -1, np.int32),
        np.zeros(shape, np.int32),
    )


@helper
def _place(best: Entries, column: int, response: float, image: int, cell: int) -> None:
    """Put in an entry that beats the last of its list."""
    responses, images, cells = best
    rank = len(responses) - 1
    while rank > 0 and response > responses[rank - 1, column]:
        responses[rank, column] = responses[rank - 1, column]
        images[rank, column] = images[rank - 1, column]
        cells[rank, column] = cells[rank - 1, column]
        rank -= 1
    responses[rank, column], images[rank, column], cells[rank, column] = response, image, cell


@kernel
def offer(
    best: Entries, sign: int, responses: np.ndarray, images: np.ndarray, cells: np.ndarray
) -> None:
    """Rank ``sign`` times ``responses`` (images, lists). A row whose image is -1 is passed over."""
    least = best[0][-1]
    for row in range(len(images)):
        if images[row] < 0:
            continue
        for unit in range(responses.shape[1]):
            response = np.float32(sign) * responses[row, unit]
            if response > least[unit]:
                _place(best, unit, response, images[row], cells[row, unit])


def contenders(ranked: Entries, first: int, least: np.ndarray) -> Contenders:
    """The entries that beat the ``least`` of their lists, which are numbered from ``first``."""
    responses, images, cells = ranked
    places = np.flatnonzero(responses > least)
    lists = (places % len(least) + first).astype(np.int32)
    return lists, (responses.take(places), images.take(places), cells.take(places))


def entrants(offered: Iterable[Contenders], images: range) -> list[int]:
    """The images, among ``images``, that have any entry."""
    entered = np.zeros(len(images), bool)
    for _, (_, numbers, _) in offered:
        entered[numbers - images.start] = True
    return list(itertools.compress(images, entered))


@kernel
def admit(best: Entries, lists: np.ndarray, entries: Entries) -> None:
    """Merge contenders, whose images come after all those of ``best``."""
    (responses, images, cells), least = entries, best[0][-1]
    for i in range(len(lists)):
        if responses[i] > least[lists[i]]:
            _place(best, lists[i], responses[i], images[i], cells[i])
