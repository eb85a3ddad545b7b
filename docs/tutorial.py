# %% [markdown]
# # Tutorial: from a first recording to a characterised unit
#
# You will record from a layer of ResNet-18, pick a unit that prefers blurred shapes, and study it
# as you would a neuron. It takes about a minute, and downloads the network (47 MB) once.
#
# This page is the script [tutorial.py](tutorial.py). In a clone, `make tutorial` runs it, and
# leaves its pictures and results in `tutorial-results/`. To take it a step at a time:
#
# ```sh
# pip install . jupyterlab jupytext
# jupytext --to notebook docs/tutorial.py
# jupyter lab docs/tutorial.ipynb
# ```
#
# ## 1. Record
#
# Load the network, and choose a layer. `res3a` is the third residual block. `"caffenet"` and
# `"conv2"`, with another `OUT`, would give you those of Entezari & Bair's study of blur.

# %%
from pathlib import Path

import matplotlib.pyplot as plt

import alexnet_np
import analysis
import stimuli

WEIGHTS, LAYER = "resnet18", "res3a"
OUT = Path("tutorial-results")
OUT.mkdir(exist_ok=True)

net = alexnet_np.load(WEIGHTS)
field = net.receptive_field(LAYER)
print(f"{LAYER} has {net.units[LAYER]} units, and each sees {field.size} x {field.size} pixels")

# %% [markdown]
# Each unit repeats at every position in the image, and we record the one in the middle. The stimuli
# are 362 shapes, each at 7 blurs.

# %% alt="One of the shapes at the seven blurs"
shapes = stimuli.shape_set(size=31)
print(shapes)

figure, axes = plt.subplots(1, 7, figsize=(7, 1.3), layout="constrained")
for panel, image, blur in zip(axes, shapes[40::362], stimuli.BLURS, strict=True):
    panel.imshow(image[80:-80, 80:-80], cmap="gray", vmin=-128, vmax=128)
    panel.set(title=f"blur {blur}", xticks=[], yticks=[])
figure.savefig(OUT / "shapes.png")

# %% [markdown]
# `analysis.record` shows them to the network, on the centre of that unit's receptive field. It
# returns an xarray `Dataset` with a variable for each layer, and the stimuli's labels as
# coordinates.

# %%
responses = analysis.record(net, shapes, LAYER)[LAYER]
print(dict(responses.sizes))

# %% [markdown]
# ## 2. Measure tuning
#
# Group the responses by blur. Entezari & Bair call a unit *strict* if its best response is at an
# intermediate blur, and its mean there beats every response at the least blur and at the most.
# `selectivity` applies that rule. Take the strict unit that gains most from blur.

# %% alt="The unit's response to the shapes against their blur, with a peak at 4 to 8 pixels"
by_blur = responses.groupby("blur")
verdicts = analysis.blur.selectivity(by_blur.min(), by_blur.mean(), by_blur.max())
unit = int((verdicts.above_sharp * verdicts.strict).argmax())
name = f"Trained {net.model.name}, {LAYER}:{unit}"
print(f"strict units: {verdicts.strict.nonzero()[0]}; we take unit {unit}")


def draw_tuning(panel, responses, title):
    """The unit's mean and range over the shapes, at each blur."""
    by_blur = responses.isel({f"{LAYER}_unit": unit}).groupby("blur")
    blurs = [str(blur) for blur in stimuli.BLURS]
    panel.fill_between(blurs, by_blur.min(), by_blur.max(), alpha=0.25, label="range")
    panel.plot(blurs, by_blur.mean(), "o-", label="mean")
    panel.set(title=title, xlabel="Blur (SD in pixels)", ylabel="Response")


figure, panel = plt.subplots(figsize=(4, 2.8), layout="constrained")
draw_tuning(panel, responses, name)
panel.legend(loc="lower right")
figure.savefig(OUT / "tuning.png")

# %% [markdown]
# Responses are *signed*: they are taken before rectification, so you see suppression as well as
# excitation. Sharp shapes suppress this unit on average, and soft ones excite it.
#
# ## 3. Set it beside a control
#
# Random filters have tuning curves too. `net.control` makes a network of the same architecture with
# *untrained* weights, or with each unit's weights *shuffled*.

# %% alt="Blur tuning of the unit in the trained, the untrained and the shuffled network"
figure, axes = plt.subplots(1, 3, figsize=(8, 2.6), layout="constrained")
draw_tuning(axes[0], responses, name)
for panel, kind in zip(axes[1:], ["untrained", "shuffled"], strict=True):
    control = analysis.record(net.control(kind, seed=0), shapes, LAYER)[LAYER]
    draw_tuning(panel, control, f"{kind}, seed 0")
    by_blur = control.groupby("blur")
    strict = analysis.blur.selectivity(by_blur.min(), by_blur.mean(), by_blur.max()).strict
    print(f"{kind}: {strict.sum()} strict units")
figure.savefig(OUT / "controls.png")

# %% [markdown]
# The curves alone prove nothing, since we picked this unit for its curve. The fair comparison is
# the number of strict units in the layer: here 2 against 0 and 1, which could well be chance. For a
# p-value, [`controls=20`](controls.md#controls) repeats an experiment on 20 seeds of each kind.
#
# ## 4. Map its receptive field
#
# Each standard experiment is a class, and also a command. It centres and scales its stimuli for
# you. `measure` runs it, and with `out` it keeps the result in a folder, where the experiments
# gather. This one flashes 33,984 bars over the field.

# %% alt="The unit's excitatory, suppressive and gradient maps"
fields = analysis.fields.FieldMapping(net, LAYER).measure(out=OUT, figures=False)
maps = fields.sel(layer=LAYER, unit=unit)

figure, axes = plt.subplots(1, 3, figsize=(7.5, 2.7), sharey=True, layout="constrained")
for panel, kind in zip(axes, ["excitatory", "suppressive", "gradient"], strict=True):
    image = panel.pcolormesh(maps["x"] * field.size, maps["y"] * field.size, maps[kind], vmin=0)
    panel.set(title=kind, xlabel="x (pixels)", aspect="equal")
axes[0].set(ylabel="y (pixels)")
figure.colorbar(image, label="Share of the peak")
figure.suptitle(name)
figure.savefig(OUT / "field.png")

# %% [markdown]
# The first two [maps](fields.md#maps) show where bars raise and lower the response, and the third
# shows which pixels it depends on. A sharp bar in the middle suppresses this unit, and one that
# excites it lies off to the side.
#
# ## 5. Show it gratings
#
# `GratingStudy` measures [tuning as in V1](gratings.md#measures). Each curve passes through
# the unit's best grating.

# %% alt="The unit's tuning to the orientation, frequency and diameter of a grating"
gratings = analysis.gratings.GratingStudy(net, LAYER).measure(out=OUT, figures=False)
tuning = gratings.sel(layer=LAYER, unit=unit)
for measure in "frequency_cpp", "circular_variance", "f1_f0", "suppression":
    print(f"{measure}: {float(tuning[measure]):.2f}")

figure, axes = plt.subplots(1, 3, figsize=(8, 2.7), sharey=True, layout="constrained")
units = {"orientation": "degrees", "frequency": "cycles a pixel", "diameter": "share of the field"}
for panel, factor in zip(axes, units, strict=True):
    panel.plot(tuning[factor], tuning[f"{factor}_tuning"], "o-")
    panel.set(xlabel=f"{factor.capitalize()} ({units[factor]})")
axes[0].set(ylabel="Response above the blank", ylim=0)
axes[1].set(xscale="log")
figure.suptitle(name)
figure.savefig(OUT / "gratings.png")

# %% [markdown]
# It answers only coarse gratings, at any orientation (a circular variance near 1) and at any phase
# (a small F1/F0). That fits its liking for blur.
#
# ## 6. Ask what drives it
#
# So far we chose the stimuli. `Synthesis` lets the unit choose, by
# [gradient ascent](synthesis.md#method) from noise.

# %% alt="The unit's most excitatory and most suppressive synthesised stimuli"
synthesis = analysis.synthesis.Synthesis(net, {LAYER: unit}).measure(out=OUT, figures=False)
made = synthesis.sel(layer=LAYER, unit=unit)
seen = slice(int(made["field_start"]), int(made["field_stop"]))

figure, axes = plt.subplots(1, 2, figsize=(5, 3), layout="constrained")
for panel, kind in zip(axes, ["excitatory", "suppressive"], strict=True):
    one = made.sel(kind=kind)
    bgr = one["stimulus"].values[:, seen, seen].transpose(1, 2, 0) + net.model.mean
    panel.imshow(bgr[..., ::-1].clip(0, 255) / 255)  # a network takes BGR less its mean colour
    panel.set(title=f"{kind}: {float(one['response']):.1f}", xticks=[], yticks=[])
figure.suptitle(name)
figure.savefig(OUT / "synthesis.png")

# %% [markdown]
# The experiments agree: the unit wants a smooth blob, and sharp detail in the middle of its field
# suppresses it. If you have a folder of photographs, `analysis.scan.Scan` finds its
# best and worst patches in them.
#
# ## 7. Put it on one page
#
# Add the blur study to the folder: it is steps 1 and 2, as an experiment. `unit_table` then joins
# all the measures. `show` draws all that the folder holds on the unit as one sheet, and
# `write_report` writes the atlas of the whole layer.

# %%
analysis.blur.BlurStudy(net, LAYER, sizes=[31]).measure(out=OUT, figures=False)
table = analysis.unit_table(OUT)
print(table.loc[table["strict"], ["layer", "unit", "b_max", "circular_variance", "f1_f0"]])
print(*analysis.show(OUT, {LAYER: unit}), analysis.write_report(OUT), sep="\n")

# %% [markdown]
# Open `tutorial-results/index.html` in a browser, and find the unit in the atlas.
#
# ![The unit's page in the atlas, for trained ResNet-18](pictures/tutorial-atlas.png)
#
# ## Where next
#
# | to | see |
# | --- | --- |
# | show the network your own images | [Your own stimuli](stimuli.md) |
# | add a measure of your own to the atlas | [Your own measures](measures.md) |
# | use another network, or your own | [Networks](networks.md) |
# | fit the model to your recordings | [Recorded neurons](neurons.md) |
# | run every other experiment | [Commands](commands.md) |
# | look up a word | [Glossary](glossary.md) |
