import numpy as np
import pytest

import alexnet_np
import hmax
from alexnet_np import InputError
from analysis.running.placement import centre_of
from analysis.running.sites import sites
from tests.analysis.test_any_network import FORM, write_network
from tests.support import assert_close, noise

from ..fields.cells import Cortex, Gabor


@pytest.fixture(scope="module")
def residual(tmp_path_factory):
    return alexnet_np.load(write_network(tmp_path_factory.mktemp("n") / "n.onnx"), FORM)


@pytest.mark.parametrize("name", ["small", "residual"])
def test_every_layer_answers_its_part_of_the_frame_as_it_does_the_whole(name, request):
    net = request.getfixturevalue(name)
    whole = noise(2, net.input_size, net.input_size)
    for site in sites(net, net.layers):
        start = centre_of(net, site.layer) - site.centre
        part = whole[:, start : start + site.frame, start : start + site.frame]
        expected = net.record(whole, site.layer)[site.layer]
        assert_close(site.model.record(part, [site.layer])[site.layer], expected, 1e-5)


def test_caffenets_sites_are_its_fields(small):
    found = [site[2:] for site in sites(small, ["conv1", "conv2", "conv3", "fc6"])]
    assert found == [(11, 11, 5), (51, 51, 25), (99, 99, 49), (227, 227, 113)]


def test_a_field_that_the_user_widens_has_room(small):
    (site,) = sites(small, {"conv1": 31})
    assert site.field == 31 and 15 <= site.centre < site.frame - 15


@pytest.mark.parametrize(("layer", "slack"), [("s1", 0), ("c1", 1.5)])
def test_hmaxs_stimuli_lie_on_its_units(layer, slack):
    """A unit answers a lone bright pixel only within its field."""
    (site,) = sites(hmax.HMAX(), layer)
    dots = np.zeros((site.frame,) * 3, np.float32)
    dots[range(site.frame), site.centre, range(site.frame)] = 1
    seen = [np.flatnonzero(own > 1e-4) for own in site.model.record(dots, [layer])[layer].T]
    assert max(abs((own[0] + own[-1]) / 2 - site.centre) for own in seen) == slack
    assert max(own[-1] - own[0] + 1 for own in seen) == site.field


def test_a_model_of_unknown_fields_must_be_given_them():
    with pytest.raises(InputError, match=r"as in \{'simple': 51\}"):
        sites(Cortex([Gabor(0, 0.1, 3)]), ["simple"])
    with pytest.raises(InputError, match="s1 or c1, got c2"):
        sites(hmax.HMAX(), ["c2"])
