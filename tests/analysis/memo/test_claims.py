"""The claims of AI Memo 2001-034, on results that are built from its own figures."""

import numpy as np
import pytest

from analysis.memo.claims import memo_claims
from analysis.memo.experiment import EXPERIMENT
from tests.analysis import made_up
from tests.analysis.made_up import Held, both_ways, verdicts

THE_MEMOS = [1, 0.73, 0.36]


def spread(mirror, figure_ground):
    """100 sets, whose two figures lie evenly within 0.2 of these."""
    steps = np.linspace(-0.2, 0.2, 100)
    return made_up.memo(np.transpose([np.ones(100), mirror + steps, figure_ground + steps]))


@both_ways
def test_the_memos_figures_are_placed_among_the_sets(opened):
    found = EXPERIMENT.claims(Held(hmax=opened(spread(0.63, 0.36))))
    assert [claim[2:5] for claim in found] == [
        ("1", "1.00", "reproduces"),
        ("0.73", "0.63 (sets: 0.44 to 0.82); the memo's is at percentile 75", "consistent"),
        ("0.36", "0.36 (sets: 0.17 to 0.55); the memo's is at percentile 50", "consistent"),
        ("yes", "in 100 of 100 sets", "reproduces"),
    ]


@pytest.mark.parametrize(
    ("means", "claim", "place"),
    [((0.5, 0.36), 1, 100), ((0.96, 0.36), 1, 0), ((0.73, 0.1), 2, 100), ((0.73, 0.6), 2, 0)],
)
def test_a_figure_beyond_the_sets_differs_on_either_side(means, claim, place):
    found = memo_claims(spread(*means))[claim]
    assert found.verdict == "differs" and found.measured.endswith(f"percentile {place}")


@pytest.mark.parametrize(
    ("claim", "value"), [(0, 0.99), (1, 0.72), (1, 0.74), (2, 0.37), (2, -0.36)]
)
def test_each_figure_can_differ_alone(claim, value):
    means = np.array([THE_MEMOS])
    means[0, claim] = value
    found = memo_claims(made_up.memo(means))
    assert found.pop(claim)[3:5] == (f"{value:.2f}", "differs")
    assert set(verdicts(found)) == {"reproduces"}


@pytest.mark.parametrize("other", [[0.5, 0.75, 0.25], [1, 0.25, 0.5], [1, 1, 0], [1, 0.5, 0.5]])
@pytest.mark.parametrize(("ordered", "verdict"), [(51, "reproduces"), (50, "differs")])
def test_the_order_must_hold_in_most_sets(other, ordered, verdict):
    result = made_up.memo([THE_MEMOS] * ordered + [other] * (100 - ordered))
    assert memo_claims(result)[3][3:5] == (f"in {ordered} of 100 sets", verdict)


@pytest.mark.parametrize(
    "settings",
    [{"sets": 99}, {"afferents": 10}, {"sigma": 0.2}, {"shapes": "0123abcd"}, {"layer": "c1"}],
    ids=str,
)
def test_other_settings_are_measured_and_not_judged(settings):
    found = memo_claims(made_up.memo([THE_MEMOS], **settings))
    assert verdicts(found) == ["not judged"] * 4 and found[1].measured == "0.73"
    assert all(name in found[1].reason for name in settings)


def test_another_model_is_not_run():
    for result in None, made_up.memo([THE_MEMOS], models=["fc6"]):
        assert [claim[3:5] for claim in memo_claims(result)] == [("", "not run")] * 4


def test_the_summary():
    result = made_up.memo([[1, 0.5, 0.25], [1, 0, 0.25]])
    assert list(EXPERIMENT.summary(result, Held())) == [
        "Rank correlations, made up (the memo: 1, 0.73, 0.36):",
        "  contrast S1: contrast 1.00, mirror 0.25, figure-ground 0.25;"
        " 1 of 2 sets in the memo's order",
        "  standard S1: contrast 0.00, mirror 0.00, figure-ground 0.00;"
        " 0 of 2 sets in the memo's order",
        "  Contrast lies above mirror in 2 sets with the memo's S1, and in 0 with the 1999 S1."
        " Mirror lies above figure-ground in 1 and in 0.",
    ]
    result["rho"][:, 1, :, 1] = [[0.5], [0]]  # so that only contrast tells the two forms apart
    (finding,) = EXPERIMENT.findings(result, Held())
    assert finding.endswith("comes from contrast alone.")


def test_a_silent_set_or_unit_spoils_no_mean():
    result = made_up.memo([THE_MEMOS, THE_MEMOS, [np.nan] * 3])
    result["rho"][1, 0] = [THE_MEMOS] * 3 + [[np.nan] * 3]
    assert verdicts(memo_claims(result)) == ["reproduces"] * 4
    _, line, left_out, *_ = EXPERIMENT.summary(result, Held())
    assert "contrast 1.00, mirror 0.73, figure-ground 0.36; 2 of 3 sets" in line
    assert "15 correlations are left out" in left_out
