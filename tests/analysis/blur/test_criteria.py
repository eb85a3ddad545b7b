import numpy as np
import pytest

from alexnet_np import InputError
from analysis import blur


@pytest.mark.parametrize(
    ("maximum", "mean", "expected"),
    [
        ([1, 2, 9, 3, 2, 1, 0], [0, 1, 5, 2, 1, 0, 0], (2, True, True)),
        ([6, 2, 9, 3, 2, 1, 0], [0, 1, 5, 2, 1, 0, 0], (2, True, False)),
        ([6, 2, 9, 3, 2, 1, 6], [0, 1, 5, 2, 1, 0, 5.5], (2, False, False)),
        ([0, 1, 2, 3, 4, 5, 6], [0, 1, 2, 3, 4, 5, 6], (32, False, False)),
        ([0] * 7, [0] * 7, (0, False, False)),
        ([5, 5, 5.0005, 5, 5, 5, 5], [5, 5, 5.0005, 5, 5, 5, 5], (0, False, False)),
        ([5, 9, 9.0005, 3, 2, 1, 0], [0, 5.0005, 8, 2, 1, 0, 0], (1, True, False)),
    ],
    ids=["strict", "lax", "neither", "blurriest", "silent", "flat", "ties"],
)
def test_the_criteria(maximum, mean, expected):
    """Beside a unit that reaches -100, so that differences under 0.001 are ties."""
    maximum, mean = (np.c_[values, [-100] * 7] for values in (maximum, mean))
    assert tuple(field[0] for field in blur.selectivity(mean, mean, maximum)[:3]) == expected


def test_the_peak_is_measured_from_each_end():
    mean = np.c_[[1.0, 2, 3, 10, 6, 5, 4]]
    found = blur.selectivity(mean - 1, mean, mean + 1)
    assert (found.b_max, found.above_sharp, found.above_blurriest) == (4, 9, 6)


@pytest.mark.parametrize("end", [0, -1])
def test_either_end_can_deny_either_criterion(end):
    mean = np.c_[[1.0, 1, 1, 5, 1, 1, 1]]
    maximum = mean + 2
    maximum[end] = 6
    assert blur.selectivity(mean, mean, maximum)[1:3] == (True, False)
    mean[end] = 5
    assert blur.selectivity(mean, mean, maximum)[1:3] == (False, False)


@pytest.mark.parametrize("statistic", range(3))
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_one_unfit_value_is_refused_and_its_unit_named(statistic, value):
    statistics = np.ones((3, 7, 4))
    statistics[statistic, 5, 2] = value
    with pytest.raises(InputError, match="unit 2 has NaN or infinity"):
        blur.selectivity(*statistics)


def test_other_levels_of_blur_must_be_given():
    mean = np.eye(5)  # unit k peaks at level k
    with pytest.raises(InputError, match="pass blurs="):
        blur.selectivity(mean, mean, mean)
    found = blur.selectivity(mean, mean, mean, blurs=[0, 0.5, 3, 9, 27])
    assert found.b_max.tolist() == [0, 0.5, 3, 9, 27]
    assert found.lax.tolist() == found.strict.tolist() == [False, True, True, True, False]


@pytest.mark.parametrize("blurs", [[0, 1], [0, 4, 2], [0, 1, 1], [0, np.nan, 2]])
def test_levels_must_rise(blurs):
    with pytest.raises(InputError, match="three or more blurs, rising"):
        blur.selectivity(*np.ones((3, len(blurs), 2)), blurs=blurs)


def test_counts_of_spikes_do_not_wrap_round():
    mean, maximum = np.uint8([[[5], [3], [4]], [[6], [9], [6]]])
    assert blur.selectivity(mean, mean, maximum, blurs=[0, 1, 2]).above_sharp == -2
