"""Each claim of Entezari & Bair, on a result that is built from the paper's own statements."""

import numpy as np
import pytest

from analysis.blur import claims
from analysis.blur.experiment import EXPERIMENT
from analysis.results.provenance import provenance_of
from tests.analysis import made_up
from tests.analysis.made_up import Held, both_ways, put, verdicts

SMALL, LARGE = {"size": 31}, {"size": 155}


def the_papers(sha256=made_up.CAFFENET):
    result = made_up.blur(made_up.UNITS, sha256=sha256)

    def select(layer, at, from_the_right, strict, lax=()):
        put(result, layer, [*from_the_right, *strict, *lax], at, lax=True, above_sharp=1)
        put(result, layer, strict, at, strict=True)
        heights = 100 - np.arange(len(from_the_right))
        put(result, layer, from_the_right, at, above_sharp=heights, above_blurriest=1 / heights)
        put(result, layer, [0], at, above_sharp=999)  # not lax, so not in Figure 5

    strict, lax = [6, 41, 58, 77, 118, 120, 121], [27, 80, 99, 103, *range(122, 139)]
    select("conv2", SMALL, [118, 58, 6], strict, lax)
    put(result, "conv2", [*strict, *lax], SMALL, b_max=4)
    put(result, "conv2", range(210, 254), SMALL, b_max=[1, 16] * 22)
    put(result, "conv2", range(160, 185), SMALL, b_max=32)
    put(result, "conv3", range(310, 384), SMALL, b_max=32)
    put(result, "conv2", 118, SMALL, maximum=[-79, 32, 159, 247, 228, 100, 13])
    put(result, "conv2", 41, SMALL, maximum=[7, 8, 8, 20, 8, 8, 5], mean=[1, 2, 3, 9, 4, 2, 1])
    select("conv3", SMALL, [159, 52, 7, 302], [48, *range(200, 241)], range(10, 40))
    select("conv4", SMALL, [177, 7, 162], range(200, 235), range(10, 40))
    select("conv5", SMALL, [26, 7, 99], [26])
    put(result, "conv5", range(100, 256), SMALL, b_max=32)
    put(result, "fc7", range(3000), SMALL, b_max=32)
    select("fc7", LARGE, [7], [3240, 4064])
    select("fc8", LARGE, [7], [29, 230, 508, 585, 626, 819, 820, 948, *range(100, 128)])
    return result


#: The claim, the paper's figure, a change that breaks only that claim, and what is then measured.
CASES = [
    ("conv2, size 31: b_max is 0, intermediate, 32", "62%, 28%, 10%",
     [([1, 2, 3], {"b_max": 1})], "61%, 29%, 10%"),
    ("conv2, size 31: lax units", "28", [([1], {"lax": True})], "29"),
    ("conv2, size 31: strict units", "7", [([120], {"strict": False})], "6"),
    ("conv2, size 31: named units that are strict", "6, 58, 77, 118",
     [([77, 122], {"strict": [False, True]})], "6, 58, 118"),
    ("conv2, size 31: unit 41 is strict", "yes",
     [([41, 122], {"strict": [False, True]})], "no: mean 9.00 against 7.00"),
    ("conv2, size 31: named units that are lax", "27, 80, 99, 103",
     [([99, 1], {"lax": [False, True]})], "27, 80, 103"),
    ("conv2, size 31: right-most in Figure 5A", "118, 58, 6",
     [([6], {"above_sharp": 99.5})], "118, 6, 58"),
    ("conv2, size 31: boundary units that are missed", "115, 203",
     [([115, 122], {"lax": [True, False]})], "203"),
    ("conv2, size 31: unit 118 at b = 0, and its b_max", "negative, 4",
     [(118, {"maximum": [1, -2, -2, 247, -2, -2, -2]})], "positive, 4"),
    ("conv2, size 31: b_max of units 19 and 164", "0, 32",
     [([19, 164], {"b_max": [32, 0]})], "32, 0"),
    ("conv2, size 31: blur of unit 19's largest dynamic range", "0",
     [(19, {"minimum": [-5, -5, -9, 0, 0, 0, 0], "maximum": [6, 6, 3, 1, 1, 1, 1]})], "2"),
    ("conv3, size 31: strict units", "11%", [([200, 201], {"strict": False})], "10%"),
    ("conv3, size 31: 1st, 2nd and 4th from the right in Figure 5B", "159, 52, 302",
     [([7], {"above_sharp": 50})], "159, 52, 7"),
    ("conv3, size 31: named unit that is strict", "48", [([48], {"strict": False})], "none"),
    ("conv4, size 31: strict units", "9%", [([10, 11], {"strict": True})], "10%"),
    ("conv4, size 31: 1st and 3rd from the right in Figure 5C", "177, 162",
     [([7], {"above_sharp": 101})], "7, 162"),
    ("conv5, size 31: 1st and 3rd from the right in Figure 5D", "26, 99",
     [([7], {"lax": False})], "26"),
    ("conv5, size 31: commonest b_max", "32", [(range(100, 128), {"b_max": 0})], "0"),
    ("fc7, size 31: commonest b_max", "32", [(range(2000), {"b_max": 16})], "16"),
    ("fc7, size 155: named units that are strict", "3240, 4064",
     [([3240], {"strict": False})], "4064"),
    ("fc8, size 155: strict units", "36", [([7], {"strict": True})], "37"),
    ("fc8, size 155: named units that are strict", "29, 230, 508, 585, 626, 819, 820, 948",
     [([948, 7], {"strict": [False, True]})], "29, 230, 508, 585, 626, 819, 820"),
]  # fmt: skip


@pytest.fixture(scope="module")
def papers():
    return the_papers()


@both_ways
def test_the_papers_own_result_reproduces_every_claim(papers, opened):
    found = EXPERIMENT.claims(Held(blur=opened(papers)))
    assert [(claim.claim, claim.paper) for claim in found[:-3]] == [case[:2] for case in CASES]
    assert set(verdicts(found)) == {"reproduces"}
    assert [c.measured for c in found[:-3] if c.measured != c.paper] == [
        "yes: mean 9.00 against 7.00"
    ]


@pytest.mark.parametrize(
    ("words", "change", "measured"),
    [
        *((words, change, measured) for words, _, (change,), measured in CASES),
        (CASES[0][0], ([1, 2, 3], {"b_max": 32}), "61%, 28%, 11%"),
        (CASES[1][0], ([122], {"lax": False}), "27"),
        (CASES[2][0], ([122], {"strict": True}), "8"),
        (CASES[11][0], ([10, 11, 12], {"strict": True}), "12%"),
        (CASES[14][0], ([200, 201, 202], {"strict": False}), "8%"),
        (CASES[20][0], ([100], {"strict": False}), "35"),
        (CASES[8][0], ([118], {"b_max": 8}), "negative, 8"),
    ],
)
def test_each_claim_can_differ_alone(papers, words, change, measured):
    layer, size = words.split(":")[0].split(", size ")
    result = put(papers.copy(deep=True), layer, change[0], {"size": int(size)}, **change[1])
    found = [claim for claim in claims.blur_claims(result) if claim.verdict != "reproduces"]
    assert [(c.claim, c.measured, c.verdict) for c in found] == [(words, measured, "differs")]


@pytest.mark.parametrize(
    ("even", "expected"),
    [
        ("conv2", ["differs", "reproduces", "reproduces"]),
        ("conv4", ["differs", "differs", "reproduces"]),
        ("fc8", ["reproduces", "reproduces", "differs"]),
    ],
)
def test_an_odd_layer_must_be_more_suppressed_than_both_neighbours(papers, even, expected):
    found = claims.blur_claims(put(papers.copy(deep=True), even, at=SMALL, b_max=32))[-3:]
    assert verdicts(found) == expected and f"{even} 100%" in " ".join(c.measured for c in found)


def test_other_weights_never_stand_in_for_the_papers():
    for result in None, the_papers(made_up.OTHER):
        found = claims.blur_claims(result)
        assert [(c.measured, c.verdict) for c in found] == [("", "not run")] * (len(CASES) + 3)


def test_a_claim_needs_its_own_layer_and_size(papers):
    def run(result):
        return {c.claim.split(":")[0] for c in claims.blur_claims(result) if c.verdict != "not run"}

    assert run(papers.sel(size=[155])) == {"fc7, size 155", "fc8, size 155"}
    assert run(papers.assign_coords(size=[32, 154])) == set()
    assert run(papers.isel(neuroid=papers["layer"] == "conv4")) == {"conv4, size 31"}


def test_the_table_of_claims_is_for_the_papers_weights_alone(papers):
    (rows,) = EXPERIMENT.tables(provenance_of(papers))["blur-claims.csv"](papers)
    assert {name: column[1] for name, column in rows.items()} == {
        "claim": "conv2, size 31: lax units",
        "paper": "28",
        "measured": "28",
        "verdict": "reproduces",
        "rule": "the same as the paper's, at the precision that it prints",
        "reason": "",
    }
    other = made_up.blur({"conv2": 256}, sha256=made_up.OTHER)
    assert list(EXPERIMENT.tables(provenance_of(other))) == ["blur-units.csv"]
