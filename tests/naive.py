"""The obvious float64 version of every fast kernel, written from the definitions."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import weights


def convolve(x, layer):
    padded = np.pad(x, [(0, 0), (layer.pad, layer.pad), (layer.pad, layer.pad)])
    windows = sliding_window_view(padded, (layer.kernel,) * 2, (1, 2))[
        :, :: layer.stride, :: layer.stride
    ]
    groups = zip(
        np.split(windows, layer.groups), np.split(layer.weights, layer.groups), strict=True
    )
    maps = [np.tensordot(w.astype(float), seen, ([1, 2, 3], [0, 3, 4])) for seen, w in groups]
    return np.concatenate(maps) + layer.bias[:, None, None]


def pool_windows(length, layer):
    count = math.ceil((length + 2 * layer.pad - layer.kernel) / layer.stride) + 1
    starts = [i * layer.stride - layer.pad for i in range(count)]
    return [slice(max(0, s), min(length, s + layer.kernel)) for s in starts if s < length]


def max_pool(x, layer):
    rows, columns = (pool_windows(n, layer) for n in x.shape[1:])
    return np.array([[x[:, r, c].max(axis=(1, 2)) for c in columns] for r in rows]).transpose(
        2, 0, 1
    )


def lrn(x, layer):
    half = layer.size // 2
    sums = np.array([(x[max(0, c - half) : c + half + 1] ** 2).sum(axis=0) for c in range(len(x))])
    return x * (layer.k + layer.alpha / layer.size * sums) ** -layer.beta


STEPS = {
    weights.Convolution: convolve,
    weights.MaxPool: max_pool,
    weights.LRN: lrn,
    weights.ReLU: lambda x, _: np.maximum(x, 0),
    weights.InnerProduct: lambda x, layer: layer.weights @ x.ravel() + layer.bias,
    weights.Softmax: lambda x, _: np.exp(x - x.max()) / np.exp(x - x.max()).sum(),
}


def forward(layers, image):
    found = {"data": image.astype(float)}
    for layer in layers:
        found[layer.name] = STEPS[type(layer)](list(found.values())[-1], layer)
    return found


#: Values this close, as a share of their layer's largest, may change places in float32.
NEAR_TIE = 2e-5


def deconv(layers, image, unit, position, umpire=None):
    """The picture, and the closest contest in any pooling window that the signal went through.

    ``umpire`` maps the names of pooling layers to their inputs as float32 gave them. It only
    chooses among the cells of a NEAR_TIE.
    """
    *inputs, top = forward(layers, image).values()
    signal, margin = np.zeros_like(top), np.inf
    chosen = (unit, *position)[: top.ndim]
    signal[chosen] = top[chosen]
    for layer, below in zip(layers[::-1], inputs[::-1], strict=True):
        if isinstance(layer, weights.ReLU):
            signal = np.maximum(signal, 0)
        elif isinstance(layer, weights.InnerProduct):
            signal = (signal @ layer.weights).reshape(below.shape)
        elif isinstance(layer, weights.MaxPool):
            rows, columns = (pool_windows(n, layer) for n in below.shape[1:])
            out, scale = np.zeros_like(below), abs(below).max()
            for c, i, j in zip(*signal.nonzero(), strict=True):
                window = below[c, rows[i], columns[j]]
                scores = window
                if umpire:
                    tied = window >= window.max() - NEAR_TIE * scale
                    scores = np.where(tied, umpire[layer.name][c, rows[i], columns[j]], -np.inf)
                winner = np.unravel_index(scores.argmax(), window.shape)
                out[c, rows[i], columns[j]][winner] += signal[c, i, j]
                if window.size > 1 and window.any():
                    margin = min(margin, np.diff(np.sort(window, None)[-2:])[0] / scale)
            signal = out
        elif isinstance(layer, weights.Convolution):
            out, k, s = (
                np.pad(np.zeros_like(below), [(0, 0), *[(layer.pad,) * 2] * 2]),
                layer.kernel,
                layer.stride,
            )
            for i, j in zip(*signal.any(axis=0).nonzero(), strict=True):
                groups = zip(
                    np.split(signal[:, i, j], layer.groups),
                    np.split(layer.weights, layer.groups),
                    strict=True,
                )
                out[:, i * s : i * s + k, j * s : j * s + k] += np.concatenate(
                    [np.tensordot(g, w, 1) for g, w in groups]
                )
            signal = out[:, layer.pad :, layer.pad :][:, : below.shape[1], : below.shape[2]]
    return signal, margin


def bilinear(image, size):
    """Pixel centres aligned, edges clamped, no anti-aliasing. (H, W) to (size, size)."""
    for _ in range(2):
        places = (np.arange(size) + 0.5) * image.shape[1] / size - 0.5
        image = np.array([np.interp(places, np.arange(len(row)), row) for row in image]).T
    return image


def blur(image, sd, radius):
    offsets = np.arange(-radius, radius + 1)
    taps = np.exp(-(offsets**2) / (2 * sd**2))
    for _ in range(2):
        cover = np.convolve(np.ones(image.shape[1]), taps, "same")
        image = np.array([np.convolve(row, taps, "same") / cover for row in image]).T
    return image


def s1(image, filters, contrast, border="constant"):
    size = filters.shape[-1]
    patches = sliding_window_view(np.pad(image.astype(float), size // 2, border), (size, size))
    if contrast:
        patches = patches - patches[:, :, :1, :1]  # so that a flat patch is exactly 0
        patches = patches - patches.mean(axis=(2, 3), keepdims=True)
    norm = np.sqrt((patches**2).sum(axis=(2, 3)))
    return abs(np.einsum("okl,ijkl->oij", filters, patches)) / np.where(norm > 0, norm, 1)


def c1(s1_maps):
    """From (12, 4, H, W)."""
    bands = []
    for sizes, window, stride in (
        (slice(0, 2), 4, 2),
        (slice(2, 5), 6, 3),
        (slice(5, 8), 9, 5),
        (slice(8, 12), 12, 6),
    ):
        best = s1_maps[sizes].max(axis=0)
        rows, columns = (range(0, n, stride) for n in best.shape[1:])
        cells = [
            [best[:, i : i + window, j : j + window].max(axis=(1, 2)) for j in columns]
            for i in rows
        ]
        bands.append(np.array(cells).transpose(2, 0, 1))
    return bands


def s2(band):
    d = (band - 1) ** 2
    return np.array([
        np.exp(-(d[a, 2:, 2:] + d[b, 2:, :-2] + d[c, :-2, 2:] + d[e, :-2, :-2]) / 2)
        for a, b, c, e in np.ndindex(4, 4, 4, 4)
    ])  # fmt: skip
