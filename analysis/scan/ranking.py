"""Keeping each unit's best few responses."""

from __future__ import annotations

import numpy as np

from alexnet_np.kernels.jit import kernel

#: (response, image, cell), as float32, int32 and int32 arrays of one shape.
Entries = tuple[np.ndarray, np.ndarray, np.ndarray]


def empty(*shape: int) -> Entries:
    return (
        np.full(shape, -np.inf, np.float32),
        np.full(shape, -1, np.int32),
        np.zeros(shape, np.int32),
    )


@kernel
def insert(best: Entries, offered: Entries) -> None:
    """Merge ``offered`` (candidates, lists) into ``best`` (ranks, lists), largest first.

    An equal response never displaces one that came earlier. So when images arrive in order, the
    result does not depend on how they were batched or sharded.
    """
    (responses, images, cells), (new_responses, new_images, new_cells) = best, offered
    last = len(responses) - 1
    for candidate in range(len(new_responses)):
        for column in range(responses.shape[1]):
            response = new_responses[candidate, column]
            if response > responses[last, column]:
                rank = last
                while rank > 0 and response > responses[rank - 1, column]:
                    responses[rank, column] = responses[rank - 1, column]
                    images[rank, column] = images[rank - 1, column]
                    cells[rank, column] = cells[rank - 1, column]
                    rank -= 1
                responses[rank, column] = response
                images[rank, column] = new_images[candidate, column]
                cells[rank, column] = new_cells[candidate, column]
