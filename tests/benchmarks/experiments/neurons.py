"""The ridge fits beside scikit-learn's, and the whole command's time and memory.

``NEURONS=2000`` sizes the whole command, which is then held to that many times the limits for 200.
"""

import os

import numpy as np
from sklearn.linear_model import RidgeCV

import alexnet_np
import analysis
import stimuli
from alexnet_np.kernels import threads
from analysis.neurons import ridge
from analysis.neurons.folds import deal
from stimuli.blur import serial_blas

from ..rows import agree, row
from ..workloads import OURS, in_turns, measured, sized

SECONDS, MEGABYTES = 60, 2000  # for 200 neurons


def simulated(drive, neurons, trials=10):
    """(neurons, stimuli, trials) of Poisson counts from rectified units, with a tenth missing."""
    rng = np.random.default_rng(0)
    rates = drive[:, rng.integers(drive.shape[1], size=neurons)].T.clip(0)
    rates = 1 + 20 * rates / rates.max(axis=1, keepdims=True).clip(1e-9)
    counts = rng.poisson(rates[..., None], (*rates.shape, trials)).astype(np.float32)
    counts[rng.random(counts.shape) < 0.1] = np.nan
    return counts


def ours(layers, y, groups, folds):
    with serial_blas():
        fits = threads.stream(lambda x: ridge.cross_validate(x, y, groups, folds), layers)
        return [fit.predicted for fit in fits]


def theirs(layers, y, folds):
    """With its quick leave-one-out and a penalty for each neuron, and a fold to a core."""

    def fit(task):
        x, test = task[0].astype(float), task[1]
        alphas = ridge.PENALTIES * x[~test].var(axis=0).sum()
        return RidgeCV(alphas, alpha_per_target=True).fit(x[~test], y[~test]).predict(x[test])

    tests, found = folds == np.arange(5)[:, None], np.empty((len(layers), *y.shape))
    with serial_blas():
        predicted = iter(list(threads.stream(fit, [(x, test) for x in layers for test in tests])))
    for layer in found:
        for test in tests:
            layer[test] = next(predicted)
    return found


def rows(work):
    net = alexnet_np.load(work / "net.caffemodel")
    responses = analysis.record(net, stimuli.shape_set(31), ["conv2", "fc6", "fc7"])
    layers = [responses[name].values for name in ("fc6", "fc7", "conv2")]
    y = np.nanmean(simulated(layers[-1], sized(200, 3)), axis=2, dtype=float).T
    # RidgeCV leaves out single stimuli to choose a penalty, and then so must we for one answer.
    shapes, singly = np.arange(len(y)) % 362, np.arange(len(y))
    folds, answers = deal(shapes), {}
    contenders = {
        "ours": lambda: ours(layers, y, shapes, folds),
        "scikit-learn's RidgeCV": lambda: answers.update(theirs=theirs(layers, y, folds)),
    }
    seconds = in_turns(contenders, 1)
    agree(ours(layers[1:], y, singly, folds), answers["theirs"][1:])
    row("`neurons`: ridge fits of 200 neurons from conv2, fc6 and fc7", seconds, 1)

    neurons = int(os.environ.get("NEURONS") or sized(200, 3))
    np.save(work / "neurons.npy", simulated(layers[-1], neurons))
    taken, peak = measured(
        *OURS, "neurons", work / "neurons.npy", "--recorded-axes", "NST", "--stimuli", "shapes",
        "--weights", work / "net.caffemodel", "--out", work / "neurons", "--overwrite",
        *sized([], ["--layers", "conv2", "--no-figures"]),
    )  # fmt: skip
    verdict = "" if peak < MEGABYTES * neurons / 200 else ", MISSED"
    job = f"`neurons`, {neurons:,} x 2,534 x 10 on all layers, in {peak:,.0f} MB{verdict}"
    row(job, {"ours": taken, "the limit": SECONDS * neurons / 200}, 1)
