import collections
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stimuli import StimulusError
from stimuli.paperclips import _draw_wires, paperclip_set, wire

SHOWN = paperclip_set(frame=160, seed=3)


def display(clip=2, shown=SHOWN, **labels):
    chosen = [shown.labels[name] == value for name, value in {"clip": clip, **labels}.items()]
    (index,) = np.flatnonzero(np.all(chosen, axis=0))
    return shown[int(index)]


def naive(corners, width, frame):
    pixels, distance = np.moveaxis(np.indices((frame, frame)), 0, -1), np.inf
    for a, b in itertools.pairwise(corners):
        along = np.clip((pixels - a) @ (b - a) / max((b - a) @ (b - a), 1e-12), 0, 1)
        distance = np.minimum(
            distance, np.linalg.norm(pixels - a - along[..., None] * (b - a), axis=-1)
        )
    return 128 * np.clip((width + 1) / 2 - distance, 0, 1)


def span(image):
    rows, columns = np.nonzero(image > 64)
    return max(np.ptp(rows), np.ptp(columns)) + 1


@given(st.integers(0, 2**32), st.integers(0, 80))
def test_a_wire_has_five_equal_segments_that_bend_by_30_to_150_degrees(seed, clip):
    segments = np.diff(wire(seed, clip), axis=0)
    lengths = np.linalg.norm(segments, axis=1)
    assert lengths == pytest.approx([lengths[0]] * 5)
    bends = np.degrees(np.arccos((segments[1:] * segments[:-1]).sum(axis=1) / lengths[0] ** 2))
    assert bends.min() >= 30 and bends.max() <= 150


@given(st.lists(st.integers(-40, 160), min_size=12, max_size=12), st.floats(0.7, 6))
def test_the_bands_hold_every_lit_pixel(quarters, width):
    corners, image = np.reshape(quarters, (6, 2)) / 4, np.zeros((1, 30, 30), np.float32)
    _draw_wires(image, np.array([0]), corners[None], width)
    assert abs(image[0] - naive(corners, width, 30)).max() < 0.01


def test_a_turn_is_about_the_vertical_and_is_projected_orthographically():
    x, y, z = 61 * wire(3, 2).T
    turn = np.radians(24)
    corners = 79.5 + np.c_[-y, x * np.cos(turn) + z * np.sin(turn)]
    assert abs(display(rotation_deg=24) - naive(corners, 3, 160)).max() < 0.01


def test_sizes_and_shifts():
    plain = display(kind="target")
    for octaves, size in (-2, 16), (-0.5, 45), (1, 128):
        assert span(display(octaves=octaves)) == pytest.approx(size, abs=1)
    assert span(plain) == pytest.approx(64, abs=1)
    assert abs(display(x_deg=0.5) - np.roll(plain, 16, axis=1)).max() < 0.01
    assert abs(display(y_deg=1) - np.roll(plain, -32, axis=0)).max() < 0.01
    assert not display(x_deg=3.5).any()


def test_clutter_is_two_targets_in_opposite_corners():
    first, second = display(kind="target"), display(9, kind="target")
    both = np.roll(first, (-40, -40), (0, 1)) + np.roll(second, (40, 40), (0, 1))
    assert abs(display(second_clip=9) - both).max() < 0.01


@pytest.mark.parametrize("count", [2, 16])
def test_scrambling_moves_whole_tiles(count):
    def tiles(image):
        pieces = image[48:112, 48:112].reshape(count, 64 // count, count, -1).swapaxes(1, 2)
        return [piece.tobytes() for piece in pieces.reshape(count**2, -1)]

    plain, scrambled = tiles(display(kind="target")), tiles(display(tiles=count**2))
    assert sorted(plain) == sorted(scrambled)
    assert all(a != b for a, b in zip(plain, scrambled, strict=True) if any(a))


def test_the_design_and_its_seeds():
    assert collections.Counter(SHOWN.labels["kind"].tolist()) == {
        "target": 21, "distractor": 60, "rotation": 21 * 44, "size": 21 * 14, "horizontal": 21 * 14,
        "vertical": 21 * 14, "scrambling": 21 * 4, "clutter": 210,
    }  # fmt: skip
    is_far = (abs(SHOWN.labels["rotation_deg"]) > 40) | (abs(SHOWN.labels["octaves"] + 0.5) > 1.5)
    assert is_far.tolist() == [False] * 1509 + [True] * 672  # the first are those of release 0.2
    some = range(0, len(SHOWN), 50)
    assert (pickle.loads(pickle.dumps(SHOWN))[some] == [SHOWN[i] for i in some]).all()
    assert len({image.tobytes() for image in [*SHOWN[:81], paperclip_set(frame=160)[0]]}) == 82


def test_the_displays_scale_with_the_field_around_its_centre():
    image = display(shown=paperclip_set(99, frame=224, centre=96), kind="target")
    assert span(image) == pytest.approx(0.4 * 99, abs=1)
    assert [(x.min() + x.max()) / 2 for x in np.nonzero(image)] == pytest.approx([96, 96], abs=0.5)


@pytest.mark.parametrize(
    "options", [{"field": 39}, {"field": 228}, {"field": 99.5}, {"seed": -1}, {"centre": 20}]
)
def test_refusals(options):
    with pytest.raises(StimulusError):
        paperclip_set(**options)
