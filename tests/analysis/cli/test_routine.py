"""Which jobs the run with no command asks for. Other tests run them."""

import pytest

from analysis import registry
from analysis.report.contents import experiment_of

NEED_INPUT = {"scan", "lesion", "neurons", "responses"}


@pytest.fixture
def asked(cli, small_file, monkeypatch):
    def run(*words):
        jobs = {}

        def note(some, folder, figures):
            jobs.setdefault(folder.path.name, {}).update({job.name: job for job in some})

        monkeypatch.setattr("analysis.studies.finishing.complete", note)
        cli("--weights", small_file, *words)
        return jobs["results"], jobs["untrained"]

    return run


def test_by_default_the_convolutions_get_twenty_controls_at_size_31(asked):
    chosen, untrained = asked()
    assert set(chosen) == {"blur", "blur-controls", "boundary", "robustness", "hmax"}
    assert set(untrained) == {"blur", "boundary"}
    settings = chosen["blur-controls"].provenance.settings
    assert [settings[n] for n in ("controls", "sizes", "layers")] == [20, [31], ["conv2", "conv3"]]


def test_all_is_every_experiment_that_needs_no_input(asked):
    chosen, untrained = asked("--all", "--controls", 0)
    every = {entry.result for entry in registry.EXPERIMENTS if experiment_of(entry.result).job}
    assert set(chosen) == every - NEED_INPUT
    assert set(untrained) == {"blur", "boundary", "modulation", "fields", "gratings", "curvature"}
