import dataclasses
import os

import numpy as np
import pytest

import alexnet_np
import weights
from alexnet_np.operations.connected import Softmax
from tests import caffemodels
from tests.support import need

from . import reference, verify


@pytest.fixture(scope="module")
def seeded():
    return reference.seeded("caffenet")


@pytest.fixture
def caffe():
    need(os.environ.get("CAFFE_PYTHON"), "real Caffe: set CAFFE_PYTHON (see .ci/install-caffe)")


def status(model):
    errors = verify.stored_errors(alexnet_np.Network(model), "caffenet", (227, 227))
    return verify.report([("", errors)]), [
        name for name, error in errors.items() if error > verify.TOLERANCE
    ]


def test_stored_outputs(monkeypatch, capsys):
    for name in "CAFFE_PYTHON", "WEIGHTS":
        monkeypatch.delenv(name, raising=False)
    assert verify.report(verify.cases()) == 0
    assert capsys.readouterr().out.count(" ok\n") == 2 * (21 + 15)


def test_it_fails_for_a_swapped_pool_and_norm(seeded):
    conv, relu, pool, norm, *rest = seeded.layers
    failed, layers = status(dataclasses.replace(seeded, layers=(conv, relu, norm, pool, *rest)))
    assert failed and layers[:3] == ["pool1", "norm1", "conv2"]


@pytest.mark.parametrize(
    "wrong", [{"alpha": 1.01e-4}, {"alpha": 5e-4}, {"k": 2.0}, {"beta": 0.74}, {"size": 3}]
)
def test_it_fails_for_a_wrong_lrn_constant(seeded, wrong):
    layers = tuple(
        dataclasses.replace(x, **wrong) if x.name == "norm2" else x for x in seeded.layers
    )
    failed, names = status(dataclasses.replace(seeded, layers=layers))
    assert failed and names[0] == "norm2"


@pytest.fixture
def wrong_softmax(monkeypatch):
    """Its temperature is 1% off, which a softmax that gives all to one class would hide."""
    right = Softmax.forward

    def forward(self, *geometry):
        step = right(self, *geometry)

        def wrong_step(calls, out, last, scores):
            calls.run()
            step(calls, out, last, scores * np.float32(1.01))

        return wrong_step

    monkeypatch.setattr(Softmax, "forward", forward)


def test_it_fails_for_a_wrong_softmax(seeded, wrong_softmax):
    assert status(seeded) == (1, ["prob"])


@pytest.mark.slow
def test_it_fails_for_a_wrong_softmax_against_live_caffe(caffe, seeded, wrong_softmax, tmp_path):
    file = caffemodels.write(seeded, tmp_path / "seeded.caffemodel", legacy=True)
    errors = verify.live_errors(file, (227, 227))
    assert [name for name, error in errors.items() if error > verify.TOLERANCE] == ["prob"]


@pytest.mark.slow
def test_the_stored_outputs_are_what_caffe_gives(caffe):
    with np.load(reference.OUTPUTS) as stored:
        for key, values in reference.remake().items():
            np.testing.assert_allclose(values, stored[key], atol=1e-5 * np.abs(values).max())


@pytest.mark.slow
def test_caffes_own_definition_and_its_own_file(caffe, shared, seeded, tmp_path):
    """Caffe loads our full-size legacy file into BVLC's prototxt, and we read what it saves."""
    legacy = caffemodels.write(seeded, tmp_path / "legacy.caffemodel", legacy=True)
    for name, architecture in ("bvlc_reference_caffenet", "caffenet"), ("bvlc_alexnet", "alexnet"):
        reference.caffe(
            "resave",
            shared / "caffenet" / f"{name}.prototxt",
            legacy,
            tmp_path / "saved.caffemodel",
        )
        net = alexnet_np.load(tmp_path / "saved.caffemodel")
        assert net.layers == tuple(x.name for x in weights.untrained(architecture).layers)
        assert max(verify.stored_errors(net, architecture, (227, 227)).values()) < verify.TOLERANCE
