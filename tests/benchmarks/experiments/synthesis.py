"""Synthesis beside PyTorch's autograd, on the same steps, and the memory of the command."""

import functools

import numpy as np

import alexnet_np
from alexnet_np import ascent

from .. import peers
from ..rows import on_its_field, row
from ..workloads import OURS, in_turns, measured, sized

STEPS = sized(64, 2)
MOST_MB = 3000


def torch_ascent(steps, recipe, units, signs, part):
    """On the field only, ``part`` pictures at a time, with the top layer cut to each one's unit.

    Smoothing and moving back are one banded matrix for each axis, which beats ``conv2d``.
    """
    import torch
    from torch.nn import functional

    _, top = steps[-1]
    side, reach = recipe.window.size[0], int(abs(recipe.moves).max())
    depth, per_group = top["weights"].shape[1], len(top["bias"]) // top["groups"]
    taps, places = np.r_[recipe.taps, np.zeros(2 * side, np.float32)], np.arange(side)
    bands = {
        move: torch.tensor(taps[abs(places[:, None] + move - places)])
        for move in range(-reach, reach + 1)
    }
    low, high = (torch.tensor(end)[:, None, None] for end in (recipe.low, recipe.high))
    found = []
    for start in range(0, len(units), part):
        own = units[start : start + part]
        filters = torch.zeros(len(own), depth * top["groups"], *top["weights"].shape[2:])
        for place, unit in enumerate(own):
            first = unit // per_group * depth
            filters[place, first : first + depth] = top["weights"][unit]
        filters = filters.contiguous(memory_format=torch.channels_last)
        pulls = ascent.PULL * torch.tensor(signs[start : start + part])[:, None, None, None]
        x = torch.tensor(np.array([recipe.start(unit) for unit in own]))
        for (down, right), rate in zip(recipe.moves.tolist(), recipe.rates, strict=True):
            shown = functional.pad(x, (right, -right, down, -down)).requires_grad_()
            *_, (_, below) = peers.torch_forward(steps, shown, steps[-2][1]["name"])
            (gradient,) = torch.autograd.grad(below, shown, filters)
            smooth = bands[down] @ gradient @ bands[right].T
            smooth.lerp_(smooth.mean(1, keepdim=True), 1 - ascent.COLOUR)
            rms = torch.linalg.vector_norm(smooth, dim=(1, 2, 3), keepdim=True) / (3**0.5 * side)
            x.mul_(1 - rate).addcmul_(smooth, rate * pulls / rms).clamp_(low, high)
        found.append(x.round_().numpy())
    return np.concatenate(found)


def race(net, layer, count, parts):
    units, signs = np.repeat(np.arange(count) * 7, 2).tolist(), [1, -1] * count
    steps = peers.torch_steps(on_its_field(net, layer)[1])
    # A near-tie may go either way and then grows, so the typical picture is compared, early on.
    short = ascent.Ascent(net, layer, 2, 0)
    differing = short(units, signs) != torch_ascent(steps, short, units, signs, parts[0])
    assert np.median(differing.mean(axis=(1, 2, 3))) < 0.01, "the two sides differ"
    whole = ascent.Ascent(net, layer, STEPS, 0)
    runs = {"ours": functools.partial(whole, units, signs)}
    for part in parts:
        theirs = functools.partial(torch_ascent, steps, whole, units, signs, part)
        runs[f"PyTorch's autograd, {part} at a time"] = theirs
    job = f"synthesis of {len(units)} {layer} stimuli, {STEPS} steps"
    row(job, in_turns(runs, 2), 3, len(units))


def rows(work):
    net = alexnet_np.load(work / "net.caffemodel")
    race(net, "conv2", 32, (32, 64))
    race(net, "conv5", 8, (8, 16))
    # Its memory does not depend on the steps.
    options = "--steps", 1, "--no-figures", "--overwrite", "--out", work / "synthesis"
    _, peak = measured(
        *OURS, "synthesise", *sized([], ["conv2:0"]), "--weights", work / "net.caffemodel", *options
    )
    assert peak < MOST_MB, f"`synthesise` of conv1 to conv5 took {peak:,.0f} MB"
