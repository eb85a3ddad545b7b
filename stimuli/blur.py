"""Gaussian blur as the Bair lab's simulator does it, as two matrix products."""

from __future__ import annotations

import contextlib
import functools
import math
import threading
from typing import Any

import numpy as np

_CUT = math.sqrt(2 * math.log(100))  # in SDs: where a Gaussian falls to 1% of its peak


@functools.lru_cache(maxsize=32)
def gaussian_matrix(length: int, sd: float) -> np.ndarray:
    """Row i holds pixel i's weights, rescaled to sum 1 where they overhang the image."""
    distance = abs(np.arange(length)[:, None] - np.arange(length))
    weights = np.exp(-0.5 * (distance / sd) ** 2) * (distance <= math.ceil(sd * _CUT))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def blur_into(patches: np.ndarray, corner: tuple[int, int], sd: float, out: np.ndarray) -> None:
    """Blur square images of zeros that hold ``patches`` at ``corner``. ``out`` starts as zeros."""
    reach = math.ceil(sd * _CUT)
    rows, columns = (slice(at, at + n) for at, n in zip(corner, patches.shape[1:], strict=True))
    down, across = (slice(max(0, s.start - reach), s.stop + reach) for s in (rows, columns))
    if sd == 0:
        out[:, rows, columns] = patches
    else:
        weights = gaussian_matrix(out.shape[-1], sd)
        halfway = weights[down, rows] @ patches
        np.matmul(halfway, weights[across, columns].T, out=out[:, down, across])


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def serial_blas() -> contextlib.AbstractContextManager[object]:
    """Keep BLAS to one thread: these products are small, and idle BLAS threads spin."""
    if threading.current_thread() is not threading.main_thread():
        return contextlib.nullcontext()  # the limit is global, so only one thread may move it
    return _blas().limit(limits=1, user_api="blas")
