"""Which axis of an array counts the images. Spelled with N, H, W and C, as in ``--axes HWN``."""

from __future__ import annotations

from collections.abc import Sequence

from .errors import ImageError

_READINGS = {2: ["HW"], 3: ["NHW", "HWN", "HWC", "CHW"], 4: ["NHWC", "NCHW", "HWCN"]}
_NUMPY, _MATLAB = ("NHW", "NHWC", "NCHW"), ("HWN", "HWCN")
_WIDEST = 2.5  # a cinema screen


def sizes(shape: Sequence[int], axes: str) -> dict[str, int]:
    """The length of N, H, W and C; 1 for an axis that the array lacks."""
    return {"N": 1, "C": 1} | dict(zip(axes, shape, strict=True))


def checked(shape: Sequence[int], given: str, what: str) -> str:
    """A user's axes, in capitals."""
    axes = str(given).upper()
    letters = set(axes)
    if len(letters) != len(axes) or not {"H", "W"} <= letters <= set("NHWC"):
        raise ImageError(f"expected --axes to have H, W and perhaps N and C once each, got {given}")
    if len(axes) != len(shape):
        raise ImageError(f"--axes {axes} names {len(axes)} axes, but {what} is {tuple(shape)}")
    if sizes(shape, axes)["C"] > 4:
        raise ImageError(f"--axes {axes} gives {what}, {tuple(shape)}, more than 4 channels")
    return axes


def images_first(shape: Sequence[int]) -> str:
    """The axes of a stack for which none are stored."""
    if len(shape) != 4:
        return "NHW"
    return "NCHW" if shape[1] in (1, 3) and shape[3] > 4 else "NHWC"


def infer(shape: Sequence[int], matlab: bool, what: str) -> str:
    """The usual order of NumPy or of MATLAB, if the shape leaves no doubt.

    >>> infer((20, 227, 227), False, "stack.npy"), infer((227, 227, 3, 20), True, "stack.mat")
    ('NHW', 'HWCN')
    """
    possible = [axes for axes in _READINGS[len(shape)] if _has_channels(shape, axes)]
    likely = [axes for axes in possible if _elongation(shape, axes) <= _WIDEST]
    usual = [axes for axes in possible if axes in (_MATLAB if matlab else _NUMPY)]
    for axes in usual:
        rivals = [other for other in likely if other != axes]
        if axes not in likely:
            # An odd shape is believed only where the channels or the format vouch for it.
            vouched = (matlab or "C" in axes) and _elongation(shape, axes) < float("inf")
            if vouched and not rivals:
                return axes
        elif not any(_casts_doubt(shape, axes, rival, matlab) for rival in rivals):
            return axes
    offered = sorted(likely or possible, key=lambda axes: _elongation(shape, axes))
    offered += [axes for axes in usual if axes not in offered]
    choices = ", or ".join(f"--axes {axes} for {_describe(shape, axes)}" for axes in offered)
    if len(shape) == 2:
        choices += ". If each row is a flattened image, reshape it to (images, height, width)"
    raise ImageError(
        f"{what} is {tuple(shape)}, so say which axis is which: give"
        f" {choices or '--axes, spelled with N, H, W and C'}"
    )


def _has_channels(shape: Sequence[int], axes: str) -> bool:
    if "C" not in axes:
        return True
    if "N" not in axes:  # one grey image reads the same with N for C
        return sizes(shape, axes)["C"] in ((3, 4) if axes == "HWC" else (3,))
    return sizes(shape, axes)["C"] in ((1, 3) if axes == "NCHW" else (1, 2, 3, 4))


def _elongation(shape: Sequence[int], axes: str) -> float:
    short, long = sorted(sizes(shape, axes)[side] for side in "HW")
    return long / short if short > 4 else float("inf")


def _casts_doubt(shape: Sequence[int], axes: str, rival: str, matlab: bool) -> bool:
    if "N" not in rival:  # three grey images, or one in colour
        return True
    square, rival_square = (_elongation(shape, a) == 1 for a in (axes, rival))
    if matlab:
        return rival_square and not square
    return rival_square or not square


def _describe(shape: Sequence[int], axes: str) -> str:
    size = sizes(shape, axes)
    kind = "colour" if size["C"] > 2 else "grey"
    noun = "image" if size["N"] == 1 else "images"
    return f"{size['N']:,} {kind} {noun} of {size['H']} rows and {size['W']} columns"
