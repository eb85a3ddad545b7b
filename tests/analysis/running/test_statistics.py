import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from analysis.running.statistics import spearman


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=3, max_size=16))
def test_spearman_is_scipys_and_ignores_rounding(points):
    a, b = np.array(points, float).T
    assume(a.std() and b.std())
    jitter = np.random.default_rng(0).normal(0, 1e-9, len(a))
    assert spearman(a + jitter, b - jitter, 1e-6) == pytest.approx(stats.spearmanr(a, b).statistic)


@pytest.mark.parametrize("values", [[1, 2, np.nan], [np.nan, 2, 3], [4, 4, 4], [1], []], ids=str)
def test_spearman_is_nan_where_there_is_no_order(values):
    rising = np.arange(len(values))
    assert np.isnan(spearman(values, rising)) and np.isnan(spearman(rising, values))


def test_infinity_has_a_rank():
    assert spearman([np.inf, 0, -np.inf], [1, 2, 3]) == -1
