import pytest

from analysis import registry
from analysis.report import contents
from analysis.report.claims import Claim, Paper, lines, other_settings
from tests.analysis.made_up import Held

CLAIM = Claim(Paper("A paper"), "conv2, size 31: units", "6, 58", rule="the same units")


@pytest.mark.parametrize(
    ("agrees", "more", "verdict"),
    [
        (True, {}, "reproduces"),
        (False, {}, "differs"),
        (True, {"agreement": "calibrated"}, "calibrated"),
        (False, {"agreement": "calibrated"}, "differs"),
        (True, {"unless": "Too few."}, "not judged"),
        (False, {"unless": "Too few."}, "not judged"),
    ],
)
def test_the_verdict(agrees, more, verdict):
    assert CLAIM.judged([6, 7], agrees, **more)[2:5] == ("6, 58", "6, 7", verdict)


def test_a_command_prints_each_rule_or_reason_and_counts_the_rest():
    deep = [CLAIM._replace(claim=words) for words in ("fc7, size 31: a", "fc7: b", "fc8: c")]
    unless = other_settings({"seed": 0, "sizes": [31, 155]}, {"seed": 0, "sizes": [31]})
    assert list(lines([CLAIM.judged([], False), CLAIM.judged(6, True, unless=unless), *deep])) == [
        "  differs     conv2, size 31: units: none (paper: 6, 58)",
        "                rule: the same units",
        "  not judged  conv2, size 31: units: 6 (paper: 6, 58)",
        "                It is judged only with these settings: sizes 31, 155.",
        "  not run     3 claims on fc7, fc8",
    ]
    assert not list(lines(deep))


def test_every_claim_has_a_rule_and_a_figure():
    experiments = (contents.experiment_of(entry.result) for entry in registry.EXPERIMENTS)
    claims = [claim for experiment in experiments for claim in experiment.claims(Held())]
    assert len(claims) > 80
    assert all(claim.rule and claim.reason and claim.source.figure for claim in claims)
