"""``neurons`` at a large lab's scale: 200 simulated neurons and 12,000 crops of the photographs."""

import numpy as np
from PIL import Image

import alexnet_np
import analysis
from tests.analysis.neurons.simulated import recovered, scattered, spikes
from tests.caffemodels import SHARED

from ..rows import row
from ..workloads import OURS, measured, sized
from .v4 import WEIGHTS

SECONDS, MEGABYTES, SHARE_OF_CEILING = 900, 6000, 0.9


def crops(each):
    rng = np.random.default_rng(0)
    for path in sorted(SHARED.glob("photos/*.jpg"))[: sized(None, 10)]:
        photo = Image.open(path).convert("RGB")
        for side in np.int64(min(photo.size) * rng.uniform(0.3, 0.7, each)):
            left, top = rng.integers(np.array(photo.size) - side)
            yield np.asarray(photo.resize((112, 112), box=(left, top, left + side, top + side)))


def rows(work):
    net, images = alexnet_np.load(WEIGHTS), np.array(list(crops(12)))
    np.random.default_rng(1).shuffle(images)
    rates, truths = scattered(net, images, [f"conv{n}" for n in range(1, 6)], sized(200, 5))
    np.save(work / "crops.npy", images)
    np.save(work / "counts.npy", spikes(rates, 3))
    seconds, peak = measured(
        *OURS, "neurons", work / "counts.npy", "--stimuli", work / "crops.npy", "--recorded-axes",
        "NST", "--weights", WEIGHTS, "--out", work / "crops", "--overwrite",
    )  # fmt: skip
    fit = analysis.load(work / "crops" / "neurons.nc")
    share, found = float(fit["ridge_r_norm"].mean()), recovered(net, fit, truths).mean()
    verdict = "" if peak < MEGABYTES and share >= SHARE_OF_CEILING else ", MISSED"
    job = (
        f"`neurons`, 200 x {len(images):,} crops: {share:.3f} of the ceiling, {found:.0%} found, in"
        f" {peak:,.0f} MB{verdict}"
    )
    row(job, {"ours": seconds, "the limit": SECONDS}, 1)
