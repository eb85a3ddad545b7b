"""``make bench-memory``: peak memory as jobs grow, and the cost of a merge and of the atlas.

``IMAGES=50000`` sizes the largest scan.
"""

import os
import sys
import tempfile
from pathlib import Path

from analysis.results.folder import Folder
from analysis.running import shards
from tests import caffemodels
from weights import hub

from . import architectures
from .workloads import OURS, call, jpegs, measured, sized

LIMIT, DEEP_LIMIT = 1500, 3000  # MB
HMAX = "import hmax, numpy; hmax.c2(numpy.broadcast_to(numpy.eye(128), ({}, 128, 128)))"


def show(job, *command):
    seconds, peak = measured(*command)
    print(f"| {job} | {seconds:.1f} s | {peak:,.0f} MB |", flush=True)
    return peak


def spread_out(one, out, count):
    """A finished shard of 64 images as ``count`` shards, each with winners under its own names."""
    for index in range(count):
        shard = shards.Shard.load(one)
        shard.path, shard.index, shard.count = (
            shards.path_of(out, "scan", index, count),
            index,
            count,
        )
        shard.length = shard.done * count
        shard.arrays["image"] += shard.items.start
        shard.arrays["response"] *= 1 + 0.1 * (index * 0.618 % 1)
        winners = shard.notes["winners"].items()
        shard.notes["winners"] = {
            str(int(n) + shard.items.start): (f"{index}/{name}", digest)
            for n, (name, digest) in winners
        }
        shard.save()


def deep_scans(work):
    """The peaks for those of the hub's networks that have been fetched."""
    for name in "vgg16", "resnet50":
        if hub.cached(hub.HUB_FILES[name]):
            for count in sized((200, 1200), (2,)):
                images = jpegs(work / f"{name} {count}", count)
                scan = "scan", images, "--weights", name, "--out", work / f"{name}-{count}"
                yield show(f"`scan` on `{name}`, {count:,} JPEGs", *OURS, *scan)


def main(work):
    file = caffemodels.write(architectures.caffenet(), work / "net.caffemodel", legacy=True)
    few, many = sized((200, 5000), (10, 12))
    largest = int(os.environ.get("IMAGES") or sized(20_000, 11))
    folders = {count: jpegs(work / str(count), count) for count in (64, few, many, largest)}
    call(*OURS, "scan", folders[64], "--weights", file, "--out", work / "one", "--shard", "0/1")
    print("| job | time | peak memory |\n| --- | --- | --- |")
    peaks = [
        show(
            "`blur`, all layers, with figures",
            *OURS,
            "blur",
            *sized([], ["--layers", "conv2"]),
            "--weights",
            file,
            "--out",
            work / "out",
        )
    ]
    peaks += [
        show(
            "`boundary`, conv2 to conv5, with figures",
            *OURS,
            "boundary",
            *sized([], ["--layers", "conv2", "--textures", 8]),
            "--weights",
            file,
            "--out",
            work / "out",
        )
    ]
    for count in few, largest, many:
        scan = "scan", folders[count], "--weights", file, "--out", work / "out", "--overwrite"
        scan += sized((), ("--layers", "conv2"))
        peaks += [show(f"`scan`, {count:,} JPEGs", *OURS, *scan)]
    peaks += [show("`report` on those three, all layers", *OURS, "report", work / "out")]
    written = [path.stat().st_size for path in (work / "out").rglob("*") if path.is_file()]
    print(f"| the folder then holds {len(written):,} files, {sum(written) / 1e6:,.0f} MB | | |")
    scan = (
        "scan",
        folders[many],
        "--weights",
        file,
        "--out",
        work / "core",
        "--shard",
        "0/2",
        "--threads",
        1,
    )
    peaks += [show("one shard of 2,500 JPEGs, on one thread", *OURS, *scan)]
    for count in sized((10, 1000), (2,)):
        spread_out(
            shards.saved(Folder(work / "one"), "scan")[0], Folder(work / f"merge {count}"), count
        )
        peaks += [show(f"`merge` of {count:,} shards", *OURS, "merge", work / f"merge {count}")]
    call(sys.executable, "-c", HMAX.format(1))
    for count in sized((100, 5000), (2,)):
        peaks += [show(f"`hmax.c2` of {count:,} images", sys.executable, "-c", HMAX.format(count))]
    if caffemodels.TRAINED.exists():
        scan = (
            "scan",
            sized(caffemodels.SHARED / "photos", folders[few]),
            "--layers",
            "conv2",
            "--weights",
            caffemodels.TRAINED,
        )
        call(*OURS, *scan, "--out", work / "conv2")
        peaks += [
            show("`report`, trained Conv2 on 1,000 photographs", *OURS, "report", work / "conv2")
        ]
    return max(deep_scans(work), default=0) > DEEP_LIMIT or max(peaks) > LIMIT


if __name__ == "__main__":
    os.environ["ALEXNET_NP_OFFLINE"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(int(main(Path(folder))))
