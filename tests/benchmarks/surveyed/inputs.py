"""The survey's inputs, each made when a row first asks for it. No other benchmark uses these."""

import dataclasses
import shutil
from functools import cached_property

import numpy as np
import pandas as pd
from PIL import Image

import alexnet_np
import analysis
import stimuli
import weights
from tests import caffemodels
from tests.support import save_images

from ..workloads import jpegs


class Inputs:
    """The small inputs or the large ones. ``inputs(small, large)`` picks one of two values."""

    def __init__(self, work, large):
        self.large, self.work = large, work / ("large" if large else "small")
        self.work.mkdir(exist_ok=True)
        self.results = self.work / "results"
        self.layer, self.count, self.side = self("conv2", "conv3"), self(5, 150), self(300, 700)
        self.random = np.random.default_rng(0).random

    def __call__(self, small, large):
        return large if self.large else small

    @cached_property
    def file(self):
        """A seeded CaffeNet: up to conv2, or whole."""
        path = self.work / "net.caffemodel"
        if not path.exists():
            graph = caffemodels.with_biases(weights.untrained(seed=7))
            kept = alexnet_np.Network(graph).up_to(self("conv2", "prob"))
            caffemodels.write(dataclasses.replace(graph, layers=kept), path)
        return path

    @cached_property
    def net(self):
        """With its weights packed, as they are after its first image."""
        net = alexnet_np.load(self.file)
        net.forward(self.batch[:1])
        return net

    @cached_property
    def folder(self):
        """JPEGs of ``side`` x ``side``."""
        folder = self.work / "jpegs"
        if not folder.exists():
            for file in jpegs(folder, self.count).iterdir():
                Image.open(file).resize((self.side, self.side)).save(file, quality=90)
        return folder

    @cached_property
    def pixels(self):
        return self.count * self.side**2

    @cached_property
    def images(self):
        return stimuli.open_images(self.folder)

    @cached_property
    def photograph(self):
        """One JPEG, of 0.1 or 12 million pixels."""
        path = self.work / "photograph.jpg"
        Image.open(min(self.folder.iterdir())).resize(self((400, 250), (4000, 3000))).save(path)
        return path

    @cached_property
    def crowd(self):
        """A folder of very many tiny files, with a table of their classes beside it."""
        folder, names = self.work / "crowd", [f"{i % 50}/{i}.png" for i in range(self(20, 20_000))]
        Image.new("L", (8, 8)).save(self.work / "tiny.png")
        for name in names if not folder.exists() else ():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes((self.work / "tiny.png").read_bytes())
        pd.DataFrame({"file": names, "class": 3}).to_csv(self.work / "classes.csv", index=False)
        return stimuli.open_images(folder)

    @cached_property
    def batch(self):
        return 100 * self.random((self(2, 50), 3, 227, 227), np.float32) - 50

    @cached_property
    def grey(self):
        return self.random(self((2, 50, 70), (12, 200, 260)), np.float32)

    @cached_property
    def recordings(self):
        """A table with a row for each trial, of 3 or 40 neurons shown the shapes."""
        path, labels = self.work / "trials.csv", stimuli.shape_set(31, [0, 2, 8, 32]).labels
        shown = pd.DataFrame({name: labels[name] for name in ("size", "blur", "shape", "rotation")})
        table = pd.concat([shown.assign(neuron=f"n{i}") for i in range(self(3, 40))] * 3)
        table.assign(response=np.int64(20 * self.random(len(table)))).to_csv(path, index=False)
        return path

    @cached_property
    def archive(self):
        """A zip of small PNGs, enough for a fit."""
        folder = save_images(self.work / "pngs", [f"{i:04}.png" for i in range(self(40, 600))])
        return shutil.make_archive(folder, "zip", folder)

    @cached_property
    def rates(self):
        """The responses of 2 or 12 neurons to those, each from one unit of conv1."""
        maps = analysis.record(self.net, self.archive, ["relu1"], maps=True)["relu1"].values
        units = maps[:, : self(2, 12), 20:30, 20:30].mean(axis=(2, 3))
        np.save(self.work / "rates.npy", units.T)
        return self.work / "rates.npy"

    def fit(self, layer):
        """The folder of a fit to those responses."""
        out = self.work / f"fit {layer}"
        if not out.exists():
            study = analysis.neurons.NeuronStudy(
                self.net, self.rates, self.archive, [layer], recorded_axes="NS"
            )
            study.measure(out, figures=False)
        return out

    @cached_property
    def fits(self):
        return self.fit("conv1"), self.fit("conv2")

    @cached_property
    def twin(self):
        return self.fit("conv1") / "twin.safetensors"

    @cached_property
    def measures(self):
        """A table with 2 or 50 measures of each unit of conv2."""
        columns = {f"mine_{n}": self.random(256) for n in range(self(2, 50))}
        table = pd.DataFrame({"layer": "conv2", "unit": range(256)} | columns)
        table.to_csv(self.work / "mine.csv", index=False)
        return self.work / "mine.csv"

    def result(self, name):
        """What a command of the survey wrote, which is run if it has not been."""
        from .commands import make

        return analysis.load(make(self, name))

    @cached_property
    def published(self):
        """A file in the cache. The survey downloads nothing."""
        return weights.fetch(self("resnet18", "vgg16"))
