"""Simulated recordings."""

import numpy as np
import pandas as pd

import stimuli


class Pixels:
    """A quick model: coarse pixels near the centre, and their squares."""

    layers = ("linear", "squared")
    input_size = 45

    def record(self, batch, layers):
        grey = batch if batch.ndim == 3 else batch.mean(axis=1)
        linear = grey[:, 12:33:4, 12:33:4].reshape(len(batch), -1)
        return {"linear": linear, "squared": (linear[:, ::2] - 40) ** 2 / 50}


def some_shapes(count, blurs=(0, 1, 2, 4), size=21, frame=45):
    """A spread of the 362, at each blur."""
    every = stimuli.shape_set(size, blurs, frame=frame)
    kept = np.add.outer(362 * np.arange(len(blurs)), np.linspace(0, 361, count).astype(int)).ravel()
    labels = {name: values[kept] for name, values in every.labels.items()}
    return stimuli.StimulusSet(labels, lambda indices: every[kept[indices]])


def spikes(rates, trials, missing=0.0, seed=0):
    """Poisson counts with a last axis of trials, of which some are NaN."""
    rng = np.random.default_rng(seed)
    counts = rng.poisson(np.asarray(rates)[..., None], (*np.shape(rates), trials)).astype(float)
    counts[rng.random(counts.shape) < missing] = np.nan
    return counts


def moments(trials):
    """The count, mean and variance along the last axis."""
    masked = np.ma.masked_invalid(trials)
    mean, variance = masked.mean(axis=-1), masked.var(axis=-1, ddof=1)
    return masked.count(axis=-1), mean.filled(np.nan), variance.filled(np.nan)


def long_table(responses, labels, names=None):
    """From (neurons, stimuli, trials), a row for each trial that is not missing."""
    neuron, stimulus, trial = np.nonzero(~np.isnan(responses))
    names = np.array(names or [f"n{n}" for n in range(len(responses))], object)
    columns = {name: np.asarray(values)[stimulus] for name, values in labels.items()}
    measured = responses[neuron, stimulus, trial]
    return pd.DataFrame({"neuron": names[neuron], **columns, "trial": trial, "response": measured})


def scattered(net, images, layers, count, seed=0):
    """Rates (neurons, images), and each neuron's (layer, column, row) in pixels.

    Each neuron sits on one cell of a rectified map. Half are one unit, and half are sums of four.
    """
    rng, read = np.random.default_rng(seed), {name: name.replace("conv", "relu") for name in layers}

    def maps(some):
        return net.forward(
            np.array([net.preprocess(image, "crop") for image in some]), list(read.values())
        )

    sample, cells, truths = maps(images[:96]), [], []
    for number in range(count):
        layer = layers[number // 2 % len(layers)]
        row, column = rng.integers(1, sample[read[layer]].shape[2] - 1, size=2)
        # No animal's neuron would be kept if it were nearly silent.
        active = np.flatnonzero((sample[read[layer]][:, :, row, column] > 0).mean(axis=0) > 0.15)
        units = rng.choice(active, min(len(active), 4 if number % 2 else 1), replace=False)
        cells.append((read[layer], units, row, column))
        field = net.receptive_field(layer)
        truths.append((layer, np.mean(field.pixels(column)), np.mean(field.pixels(row))))
    drive = []
    for start in range(0, len(images), 96):
        answers = maps(images[start : start + 96])
        drive.append([answers[name][:, units, y, x].sum(axis=1) for name, units, y, x in cells])
    drive = np.hstack(drive)
    return 2 + 4 * drive / drive.std(axis=1, keepdims=True), truths


def recovered(net, fit, truths):
    """For each neuron, whether the fit has its layer, and its position to within a stride."""
    found = zip(*(fit[name].values for name in ("ridge_layer", "field_x", "field_y")), strict=True)
    return np.array(
        [
            layer == own and max(abs(x - column), abs(y - row)) <= net.receptive_field(own).stride
            for (layer, x, y), (own, column, row) in zip(found, truths, strict=True)
        ]
    )
