"""The names of layers: Caffe's, from a network's structure, and what a user may type for them."""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from string import ascii_lowercase

from .assembly import Assembly
from .layers import (
    DATA,
    LRN,
    AveragePool,
    BlurPool,
    Convolution,
    GlobalAveragePool,
    InnerProduct,
    MaxPool,
    ReLU,
    Softmax,
    Sum,
)

_POOLS = MaxPool | AveragePool | BlurPool | GlobalAveragePool
#: Programs and results of version 0.2 call a ResNet's head fc1000, however many units it has.
FORMER_NAMES = {"fc1000": "fc", "fc1000_relu": "fc_relu"}


def layer_name(given: str, layers: Collection[str], aliases: Mapping[str, str] = {}) -> str:
    """Our name for the layer that a user means, or ``given`` if there is no one such layer.

    Args:
        given: one of ``layers`` or ``aliases``. Its case matters only where two names need it.
        layers: our names for a network's layers.
        aliases: our name for each other name, as ``Graph.aliases`` has them.

    >>> layer_name("Conv2", ["conv2"]), layer_name("features.7", ["relu3"], {"features.7": "relu3"})
    ('conv2', 'relu3')
    """
    if given in layers:
        return given
    names = {other: name for other, name in aliases.items() if name in layers}
    if given in names:
        return names[given]
    names |= {name: name for name in layers}
    matches = {name for other, name in names.items() if other.lower() == given.lower()}
    return matches.pop() if len(matches) == 1 else given


def explain_missing(given: str, aliases: Mapping[str, str]) -> str | None:
    """Why a module of PyTorch's has no layer here, and what to ask for. None for other names."""
    module, _, part = given.rpartition(".")
    if part == "relu" and f"{module}.bn1" in aliases:
        return (
            "PyTorch's block uses that ReLU more than once. Ask for"
            f" {aliases[f'{module}.bn1']}_relu, its first output, or {module}, its last"
        )
    following = str(int(part) + 1) if part.isdecimal() else part.replace("conv", "bn")
    if (norm := f"{module}.{following}") in aliases and module != "classifier":
        return (
            "a convolution and its batch normalisation are one layer here. Ask for"
            f" {norm}, which is {aliases[norm]}"
        )
    return None


def head_name(units: int) -> str:
    """The name of a ResNet's fully connected layer. "fc10" would look like a tenth layer."""
    return "fc1000" if units == 1000 else "fc"


def block_names(depths: Sequence[int]) -> Iterator[list[str]]:
    """The sums of each stage of a ResNet. From ResNet-101 on, the middle ones are numbered.

    >>> list(block_names([2, 1]))
    [['res2a', 'res2b'], ['res3a']]
    >>> list(block_names([3, 4, 23, 3]))[1]
    ['res3a', 'res3b1', 'res3b2', 'res3b3']
    """
    for stage, depth in enumerate(depths, 2):
        if depth > 6 or (stage in (3, 4) and max(depths) > 6):
            yield [f"res{stage}a", *(f"res{stage}b{n}" for n in range(1, depth))]
        else:
            yield [f"res{stage}{letter}" for letter in ascii_lowercase[:depth]]


def caffe_names(assembly: Assembly, input_size: int) -> dict[str, str]:
    """A name for each layer, so that AlexNet, VGG and the ResNets get their usual ones."""
    blocks = _blocks(assembly, input_size)
    staged = not blocks and _is_like_vgg(assembly)
    names: dict[str, str] = {}
    stage = within = 0  # as in conv3_2
    for key, layer in assembly.layers.items():
        below = names.get(assembly.inputs[key][0], DATA)
        if key in blocks:
            name = blocks[key]
            stage = max(stage, int(re.findall(r"\d+", name)[0]))
        elif isinstance(layer, Convolution):
            stage, within = (stage, within + 1) if staged and within else (stage + 1, 1)
            name = f"conv{stage}_{within}" if staged else f"conv{stage}"
        elif isinstance(layer, InnerProduct):
            stage += 1
            is_head = blocks and {"fc", "fc1000"}.isdisjoint(names.values())
            name = head_name(len(layer.bias)) if is_head else f"fc{stage}"
        elif isinstance(layer, ReLU):
            number = below.lstrip(ascii_lowercase)
            name = f"{below}_relu" if blocks else f"relu{number}"
        elif isinstance(layer, _POOLS):
            name, within = f"pool{stage}", 0
        else:
            name = {LRN: f"norm{stage}", Softmax: "prob"}[type(layer)]
        taken = set(names.values())
        spare = (f"{name}_{n}" for n in itertools.count(2))
        names[key] = next(x for x in itertools.chain([name], spare) if x not in taken)
    return names


def _is_like_vgg(assembly: Assembly) -> bool:
    """Only 3 x 3 filters at every cell, and somewhere two banks of them between poolings."""
    layers = [x for x in assembly.layers.values() if isinstance(x, Convolution | _POOLS)]
    small = all((x.kernel, x.stride) == (3, 1) for x in layers if isinstance(x, Convolution))
    pooled = any(isinstance(x, MaxPool) for x in layers)
    return small and pooled and any(
        isinstance(a, Convolution) and isinstance(b, Convolution)
        for a, b in itertools.pairwise(layers)
    )  # fmt: skip


def _blocks(assembly: Assembly, input_size: int) -> dict[str, str]:
    """The names of the sums, and of the convolutions and poolings that lead to one sum only."""
    sides = assembly.sides(input_size)
    readers = collections.Counter(itertools.chain(*assembly.inputs.values()))
    sums = [key for key, layer in assembly.layers.items() if isinstance(layer, Sum)]
    depths = [len(list(stage)) for _, stage in itertools.groupby(sums, sides.get)]

    def branch(key: str) -> list[str]:
        members: list[str] = []
        while key != DATA and readers[key] == 1 and key not in sums:
            members.insert(0, key)
            key = assembly.inputs[key][0]
        return members

    names = dict(zip(sums, itertools.chain(*block_names(depths)), strict=True))
    for key in sums:
        for n, members in enumerate(sorted(map(branch, assembly.inputs[key]), key=len), 1):
            pools = [x for x in members if isinstance(assembly.layers[x], _POOLS)]
            names |= dict.fromkeys(pools, f"{names[key]}_branch{n}_pool")
            keys = [x for x in members if isinstance(assembly.layers[x], Convolution)]
            letters = [""] if n == 1 and len(keys) == 1 else ascii_lowercase
            for member, letter in zip(keys, letters, strict=False):
                names[member] = f"{names[key]}_branch{n}{letter}"
    return names
