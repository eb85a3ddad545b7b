"""What Entezari & Bair say of boundary units, on a result that is built from their statements."""

import json

import pytest

from analysis.boundary.claims import boundary_claims
from analysis.boundary.experiment import EXPERIMENT
from tests.analysis import made_up
from tests.analysis.made_up import Held, both_ways, put, verdicts


def the_papers(**settings):
    """44 boundary units. The named ones take the last places of the top fifth, which is 51."""
    result = made_up.boundary({"conv1": 96, "conv2": 256, "conv3": 384}, **settings)
    if "field" not in settings:
        stored = json.loads(result.attrs["settings"])
        stored["fields"]["conv3"] = 99
        result.attrs["settings"] = json.dumps(stored)
    put(result, "conv3", [48], **{"class": "boundary"})
    put(result, "conv2", range(210, 254), index=3, **{"class": "boundary"})
    put(result, "conv2", [27, 41, 80, 99, 103, 115, 203], index=2)
    put(result, "conv2", [6, 19, 58, 77, 118, 164], index=1, **{"class": "blur region"})
    # Sharp to the upper right for unit 41, and to the lower left for 27 and 115.
    return put(result, "conv2", [41, 27, 115], sharp_side_deg=[0, 270, 200])


@both_ways
def test_the_papers_own_result_reproduces_every_claim(opened):
    found = EXPERIMENT.claims(Held(boundary=opened(the_papers())))
    assert verdicts(found) == ["calibrated", *["reproduces"] * 4]
    assert [(claim.paper, claim.measured) for claim in found] == [
        ("36 primary and 16 secondary, by eye", "44 by our rule"),
        ("27, 41, 80, 99, 103, 115, 203",) * 2,
        ("6, 19, 58, 77, 118, 164",) * 2,
        ("45, 225, 225", "0, 270, 200"),
        ("boundary", "boundary"),
    ]
    assert (found[3].rule, found[4].units) == ("each within 45 degrees", ("conv3:48",))


@pytest.mark.parametrize(
    ("count", "verdict"), [(35, "differs"), (36, "calibrated"), (52, "calibrated"), (53, "differs")]
)
def test_the_count_may_lie_from_the_primary_units_to_all(count, verdict):
    result = put(
        the_papers(), "conv2", **{"class": ["boundary"] * count + ["none"] * (256 - count)}
    )
    assert boundary_claims(result)[0][3:5] == (f"{count} by our rule", verdict)


@pytest.mark.parametrize(
    ("claim", "units", "values", "measured"),
    [
        (1, [203, 0], {"index": [1.5, 2]}, "27, 41, 80, 99, 103, 115"),
        (2, [164, 210], {"index": [1.5, 0]}, "6, 19, 58, 77, 118"),
        (3, [41], {"sharp_side_deg": 359}, "359, 270, 200"),
        (3, [27], {"sharp_side_deg": 271}, "0, 271, 200"),
        (3, [115], {"sharp_side_deg": 45}, "0, 270, 45"),
    ],
)
def test_each_other_claim_can_differ_alone(claim, units, values, measured):
    found = boundary_claims(put(the_papers(), "conv2", units, **values))
    assert found.pop(claim)[3:5] == (measured, "differs")
    assert set(verdicts(found[1:])) == {"reproduces"}


def test_conv3s_named_unit_can_differ():
    result = put(the_papers(), "conv3", [48], **{"class": "gradient"})
    assert boundary_claims(result)[4][3:5] == ("gradient", "differs")


@pytest.mark.parametrize(
    "settings",
    [
        {"textures": 8, "directions": 8},
        {"textures": 192},
        {"directions": 8},
        {"seed": 1},
        {"blurs": [0.08]},
        {"offsets": [0.0]},
        {"field": 31},
    ],
    ids=str,
)
def test_other_settings_are_measured_and_not_judged(settings):
    found = boundary_claims(the_papers(**settings))
    assert verdicts(found) == ["not judged"] * 5 and found[0].measured == "44 by our rule"
    assert all(name in found[0].reason for name in settings)


def test_other_weights_and_other_layers_are_not_run():
    for result in None, the_papers(sha256=made_up.OTHER), made_up.boundary({"conv4": 384}):
        assert [claim[3:5] for claim in boundary_claims(result)] == [("", "not run")] * 5


@pytest.mark.slow
def test_a_quick_assay_from_the_command_line_is_not_judged(cli, trained_file):
    quick = "--textures", 8, "--directions", 8, "--no-figures"
    said = cli("boundary", "--weights", trained_file, *quick)
    assert said.count("not judged") == 4 and "reproduces" not in said and "differs" not in said
