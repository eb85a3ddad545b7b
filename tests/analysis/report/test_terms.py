"""Every experiment's columns are in plain words, and every claim that is not run says why."""

import shlex

import pytest

from analysis import registry
from analysis.blur.claims import blur_claims
from analysis.cli import parser
from analysis.report.claims import NOT_RUN
from analysis.report.columns import layers_by_depth
from analysis.report.contents import experiment_of
from tests.analysis import made_up


def test_terms_are_plain_and_tell_the_columns_apart():
    experiments = [experiment_of(entry.result) for entry in registry.EXPERIMENTS]
    ours = [x for x in experiments if x is not experiment_of("measures")]  # users name their own
    assert all(x.terms for x in ours if "columns" in vars(type(x)))
    terms = [term for x in experiments for term in x.terms.values()]
    assert len({term.heading for term in terms}) == len(terms)
    assert all("_" not in term.heading and term.meaning.endswith(".") for term in terms)


def test_with_no_results_each_claim_has_a_reason_and_real_commands():
    claims = [
        c
        for entry in registry.EXPERIMENTS
        for c in experiment_of(entry.result).claims(made_up.Held())
    ]
    assert all(claim.verdict == NOT_RUN and "holds no" in claim.reason for claim in claims)
    recipes = {claim.commands or claim.source.commands for claim in claims}
    assert all(recipes)
    for command in {command for recipe in recipes for command in recipe}:
        assert parser.parse([*shlex.split(command), "--out", "NEW"])


@pytest.mark.parametrize(
    ("options", "claim", "reason"),
    [
        ({"sha256": "0" * 64}, 0, "this blur study is of made up"),
        ({"sizes": [155]}, 0, "no shapes of size 31"),
        ({}, -1, "holds only conv2"),
    ],
)
def test_the_reason_names_what_is_lacking(options, claim, reason):
    found = blur_claims(made_up.blur({"conv2": 256}, **options))[claim]
    assert found.verdict == NOT_RUN and reason in found.reason


def test_layers_are_offered_by_depth_whichever_result_holds_them():
    every = ["conv1", "conv2", "conv3", "conv4", "fc6"]
    held = made_up.Held(
        blur=made_up.blur({"conv2": 1, "conv4": 1}), scan=made_up.scan(dict.fromkeys(every, 1))
    )
    assert layers_by_depth(held) == every
