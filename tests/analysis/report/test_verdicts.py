import pytest

from analysis.report.claims import Claim, Paper, lines

CLAIM = Claim(Paper("A paper"), "conv2, size 31: units", "6, 58")


@pytest.mark.parametrize(
    ("agrees", "as_stated", "verdict"),
    [
        (True, True, "reproduces"),
        (False, True, "differs"),
        (True, False, "not judged"),
        (False, False, "not judged"),
    ],
)
def test_the_verdict(agrees, as_stated, verdict):
    assert CLAIM.judged([6, 7], agrees, as_stated)[2:5] == ("6, 58", "6, 7", verdict)


def test_a_command_prints_what_was_run_and_counts_the_rest():
    deep = [CLAIM._replace(claim=words) for words in ("fc7, size 31: a", "fc7: b", "fc8: c")]
    assert list(lines([CLAIM.judged([], False), CLAIM.judged(6, True, False), *deep])) == [
        "  differs     conv2, size 31: units: none (paper: 6, 58)",
        "  not judged  conv2, size 31: units: 6 (paper: 6, 58)",
        "  not run     3 claims on fc7, fc8",
    ]
    assert not list(lines(deep))
