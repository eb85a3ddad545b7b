"""``neurons`` on real V4 recordings, beside PyTorch and scikit-learn; and its memory on ResNet-50.

Run as a module, this is the peer.
"""

import sys
import zipfile

import numpy as np

from tests.caffemodels import SHARED

from ..workloads import TINY

RESPONSES, IMAGES = (
    SHARED / "recordings" / n for n in ("responses_190923.npy", "images_190923.zip")
)
WEIGHTS = SHARED / "networks" / "torchvision-alexnet-features.safetensors"


def first_few(work, count=40):
    """Files with the first images and their responses."""
    with zipfile.ZipFile(IMAGES) as archive, zipfile.ZipFile(work / "few.zip", "w") as few:
        for name in sorted(n for n in archive.namelist() if n.endswith((".jpg", ".png")))[:count]:
            few.writestr(name, archive.read(name))
    np.save(work / "few.npy", np.load(RESPONSES)[:3, :count])
    return work / "few.npy", work / "few.zip"


def peer(responses, images, folds_file):
    """Each layer's whole maps in float32, and RidgeCV with a penalty for each neuron."""
    import torch
    import torchvision
    from PIL import Image
    from safetensors.torch import load_file
    from sklearn.linear_model import RidgeCV
    from torchvision.transforms import functional

    model = torchvision.models.alexnet().eval()
    model.load_state_dict(load_file(WEIGHTS), strict=False)
    with zipfile.ZipFile(images) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith((".jpg", ".png")))
        pixels = [
            Image.open(archive.open(name)).convert("RGB").resize((224, 224)) for name in names
        ]
    maps = {number: [] for number in (1, 4, 7, 9, 11)}
    with torch.inference_mode():
        for start in range(0, len(pixels), 48):
            x = torch.stack([functional.to_tensor(image) for image in pixels[start : start + 48]])
            x = functional.normalize(x, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
            for number, layer in enumerate(model.features[:12]):
                x = layer(x)
                if number in maps:
                    maps[number].append(x.flatten(1).numpy())
    y, folds = np.load(responses).T.astype(np.float32), np.load(folds_file)
    for number in list(maps):
        x, scores = np.concatenate(maps.pop(number)), []
        alphas = np.logspace(-4, 4, 13) * x.var(axis=0).sum()
        for test in folds == np.arange(5)[:, None]:
            fit = RidgeCV(alphas, alpha_per_target=True).fit(x[~test], y[~test])
            pairs = zip(fit.predict(x[test]).T, y[test].T, strict=True)
            scores.append([np.corrcoef(pair)[0, 1] for pair in pairs])
        print(np.median(np.mean(scores, axis=0)))


def rows(work):
    import analysis

    from ..rows import row
    from ..workloads import OURS, call, in_turns, measured

    responses, images = files = first_few(work) if TINY else (RESPONSES, IMAGES)

    def ours(weights):
        seconds, peak = measured(
            *OURS, "neurons", responses, "--stimuli", images, "--recorded-axes", "NS",
            "--weights", weights, "--out", work / f"v4-{len(str(weights))}", "--overwrite",
        )  # fmt: skip
        return seconds, peak, analysis.load(work / f"v4-{len(str(weights))}" / "neurons.nc")

    def words(name, peak, limit, fit):
        verdict = "" if peak < limit else ", MISSED"
        r = float(fit["ridge_r"].median())
        return f"`neurons` on V4 with {name}, r = {r:.3f}, in {peak:,.0f} MB{verdict}"

    seconds, peak, fit = ours(WEIGHTS)
    np.save(work / "folds.npy", fit["fold"].values[0])
    command, said = (sys.executable, "-m", __name__, *files, work / "folds.npy"), []
    theirs = in_turns({0: lambda: said.extend(call(*command).stdout.split())}, 1)[0]
    name = f"PyTorch and RidgeCV, r = {max(map(float, said)):.3f}"
    row(words("AlexNet", peak, 2000, fit), {"ours": seconds, name: theirs}, 2)
    seconds, peak, fit = ours("resnet18" if TINY else "resnet50")
    row(words("ResNet-50", peak, 6000, fit), {"ours": seconds, "no peer": seconds})


if __name__ == "__main__":
    peer(*sys.argv[1:])
