"""What each neuron's responses to the built-in shapes say of it, whatever the model."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from alexnet_np.kernels import threads
from stimuli.blur import serial_blas

from ..blur.criteria import selectivity
from ..curvature import apc
from ..curvature.descriptors import SHAPES, from_outlines
from ..modulation.joint import ShapeTerms, apc_responses, joint_fit, shape_terms
from ..modulation.measures import INTERMEDIATE, blur_factor, modulation
from . import evidence
from .ceiling import varies
from .folds import correlation, held_out_score
from .matching import shape_indices
from .peak import p_blur, q_values
from .recordings import Recordings

#: With a value for each neuron, in the order of the table. Flags are 1, 0, or NaN for unknown.
MEASURES = (
    "shape_size", "p_shape_effect", "p_blur_effect", "b_max", "lax", "strict", "p_blur", "q_blur",
    "modulation_index", "extremal_beta", "blur_tuning", "shape_error", "joint_error", "joint_wins",
    "beta_peak", "beta_sd", "apc_r", "apc_chance_r", "apc_cv_r", *apc.GRID,
)  # fmt: skip
#: With a value at each of a neuron's own blurs.
_CURVES = (
    "level_blur",
    "level_minimum",
    "level_mean",
    "level_maximum",
    "level_preferred",
    "level_joint",
)
_LEAST_BLURS = 3
_NEED_BLUR_EFFECT = (
    "lax", "strict", "modulation_index", "extremal_beta", "blur_tuning", "beta_peak", "beta_sd",
)  # fmt: skip


class _Grid(NamedTuple):
    """One neuron at the size that it saw most. The arrays are (362, its own blurs)."""

    size: float
    blurs: np.ndarray
    repeats: np.ndarray
    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, recordings: Recordings, neuron: int, indices: np.ndarray) -> _Grid:
        labels, seen = recordings.stimuli.shapes, recordings.repeats[neuron] > 0
        sizes, stimuli = np.unique(labels["size"][seen], return_counts=True)
        seen &= labels["size"] == sizes[stimuli.argmax()]
        blurs, level = np.unique(labels["blur"][seen], return_inverse=True)
        count, mean, variance = np.full((3, SHAPES, len(blurs)), np.nan)
        count[:] = 0
        given = recordings.repeats, recordings.mean, recordings.variance
        for grid, values in zip((count, mean, variance), given, strict=True):
            grid[indices[seen], level] = values[neuron, seen]
        return cls(sizes[stimuli.argmax()], blurs, count, mean, variance)


def filled(mean: np.ndarray) -> np.ndarray:
    """(shapes, blurs), with each NaN as a shape's effect plus a blur's, by least squares.

    So a mean over shapes is not moved by which of them are missing at one blur.
    """
    seen = ~np.isnan(mean)
    if seen.all():
        return mean
    share = seen / seen.sum(axis=1, keepdims=True)
    by_shape = np.nanmean(mean, axis=1)
    normal = np.diag(seen.sum(axis=0)) - seen.T @ share
    by_blur = np.linalg.lstsq(normal, np.nansum(mean - by_shape[:, None], axis=0), rcond=1e-9)[0]
    return np.where(seen, mean, (by_shape - share @ by_blur)[:, None] + by_blur)


def _shape_tuning(grid: _Grid) -> np.ndarray:
    """Each shape's mean over the blurs; NaN if it was never shown."""
    tuning, shown = np.full(SHAPES, np.nan), grid.repeats.any(axis=1)
    tuning[shown] = filled(grid.mean[shown]).mean(axis=1)
    return tuning


def _blur_measures(grid: _Grid, joint: np.ndarray) -> dict[str, Any]:
    """From the shapes that were shown at several blurs, and from those blurs."""
    rows = (grid.repeats > 0).sum(axis=1) >= _LEAST_BLURS
    if not rows.any():
        return {}
    levels = grid.repeats[rows].any(axis=0)
    arrays = grid.repeats, grid.mean, grid.variance, joint
    count, mean, variance, joint = (array[np.ix_(rows, levels)] for array in arrays)
    blurs, whole = grid.blurs[levels], filled(mean)
    curves = np.nanmin(mean, axis=0), whole.mean(axis=0), np.nanmax(mean, axis=0)
    criteria = selectivity(*(curve[:, None] for curve in curves), blurs=blurs)  # type: ignore[misc]
    measures = dict(zip(_CURVES, (blurs, *curves), strict=False))
    measures |= {name: getattr(criteria, name)[0] for name in ("b_max", "lax", "strict")}
    measures["p_blur"] = p_blur(count, mean, variance)
    if not np.isnan(joint).all():
        measures["level_joint"] = filled(joint).mean(axis=0)
    betas = blur_factor(blurs, grid.size)
    if betas[0] < INTERMEDIATE[0]:
        *kind, measures["level_preferred"] = (values[0] for values in modulation([whole], betas))
        if not np.isnan(kind[0]):
            measures |= zip(("modulation_index", "extremal_beta", "blur_tuning"), kind, strict=True)
    return measures


def _apc_measures(
    sharp: np.ndarray, p_shape: float, terms: ShapeTerms, table: np.ndarray, shuffled: np.ndarray
) -> dict[str, Any]:
    (models,), (folds,) = terms
    if models[-1] < 0:
        return {}
    responses, shapes = apc_responses(table, models), np.flatnonzero(~np.isnan(sharp))
    observed, held_out = sharp[shapes, None], responses[folds[shapes], shapes][:, None]
    r = correlation(responses[-1, shapes, None], observed)[0]
    if np.isnan(p_shape) and not evidence.beats_shuffles(r, shuffled):
        return {"apc_chance_r": shuffled.mean()}
    return {
        "apc_r": r,
        "apc_chance_r": shuffled.mean(),
        "apc_cv_r": held_out_score(held_out, observed, folds[shapes])[0],
        **apc.parameters(models[-1]),
    }


def _chance_fits(sharp: np.ndarray, is_fitted: np.ndarray, table: np.ndarray) -> list[np.ndarray]:
    """Each neuron's fits to its shuffled responses. Neurons that saw the same shapes share work."""
    fits, seen = [np.empty(0)] * len(sharp), ~np.isnan(sharp)

    def fit(models: np.ndarray, neuron: int) -> None:
        fits[neuron] = evidence.shuffled_fits(sharp[neuron, seen[neuron]], models)

    with serial_blas():
        for shapes in np.unique(seen[is_fitted], axis=0):
            models = evidence.standardised_models(table.compress(shapes, axis=1))
            neurons = np.flatnonzero(is_fitted & (seen == shapes).all(axis=1))
            threads.each(functools.partial(fit, models), neurons.tolist())
    return fits


def _effects(grid: _Grid) -> dict[str, float]:
    arrays = grid.repeats, grid.mean, grid.variance
    return {
        "p_shape_effect": evidence.p_effect(*(array.T for array in arrays)),
        "p_blur_effect": evidence.p_effect(*arrays),
    }


def shape_measures(recordings: Recordings, p_tuned: np.ndarray) -> dict[str, Any]:
    """The result's variables for neurons that saw the built-in shapes."""
    labels, count = recordings.stimuli.shapes, len(recordings.neurons)
    indices = shape_indices(labels["shape"].tolist(), labels["rotation"].tolist())
    active = [neuron for neuron in range(count) if varies(recordings.mean[neuron])]
    rows: list[dict[str, Any]] = [{} for _ in range(count)]
    # Two rows for each neuron: its sharpest shapes, and its tuning over all blurs.
    tuning = np.full((count, 2, SHAPES), np.nan)
    for neuron in active:
        grid = _Grid.of(recordings, neuron, indices)
        rows[neuron] = effects = _effects(grid)
        if p_tuned[neuron] >= evidence.ALPHA:
            continue
        if not effects["p_shape_effect"] >= evidence.LEVEL:  # if NaN, the fit itself will tell
            tuning[neuron, 0] = grid.mean[:, 0]
        if any(p < evidence.LEVEL for p in effects.values()):
            tuning[neuron, 1] = _shape_tuning(grid)
    terms = shape_terms(tuning.reshape(-1, SHAPES))
    table = apc.predictions(from_outlines()) if terms.models.max() >= 0 else np.zeros((1, SHAPES))
    chance = _chance_fits(tuning[:, 0], terms.models[::2, -1] >= 0, table)
    for neuron in active:
        grid, row = _Grid.of(recordings, neuron, indices), rows[neuron]
        sharp, pooled = (terms.of(slice(n, n + 1)) for n in (2 * neuron, 2 * neuron + 1))
        joint = joint_fit(grid.mean[None], blur_factor(grid.blurs, grid.size), pooled, table)
        row |= _apc_measures(grid.mean[:, 0], row["p_shape_effect"], sharp, table, chance[neuron])
        row["shape_size"] = grid.size
        row |= _blur_measures(grid, joint.fitted[0])
        if "b_max" in row and not np.isnan(joint.joint_error[0]):
            row |= {name: getattr(joint, name)[0] for name in joint._fields[:-1]}
            row["joint_wins"] = row["joint_error"] < row["shape_error"]
        if p_tuned[neuron] >= evidence.ALPHA or not row["p_blur_effect"] < evidence.LEVEL:
            rows[neuron] = {name: row[name] for name in row if name not in _NEED_BLUR_EFFECT}
    return _variables(rows)


def _variables(rows: list[dict[str, Any]]) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for name in MEASURES:
        blank, kind = ("", object) if name == "blur_tuning" else (np.nan, float)
        variables[name] = "neuron", np.array([row.get(name, blank) for row in rows]).astype(kind)
    variables["q_blur"] = "neuron", q_values(variables["p_blur"][1])
    levels = max(1, *(len(row.get("level_blur", ())) for row in rows))
    for name in _CURVES:
        curves = np.full((len(rows), levels), np.nan)
        for curve, row in zip(curves, rows, strict=True):
            curve[: len(row.get(name, ()))] = row.get(name, ())
        variables[name] = ("neuron", "level"), curves
    return variables
