import pytest

from ros2_twins.protocol.schedule import Budget
from ros2_twins.study.anchor import run_anchor
from ros2_twins.study.file import Study


@pytest.fixture(scope="session")
def bag(profile, tmp_path_factory):
    """The E stream of a short anchor, with its raw data and its passive twins."""
    budget = Budget(
        development_min=6, development_max=6, revision=6, checkpoint_every=3, sham=2, episode=2
    )
    study = Study(seed=1000, trials=budget, oracle_draws=32)
    folder = tmp_path_factory.mktemp("anchor")
    run_anchor(study, profile, study.assignments()[0], folder)
    (found,) = folder.glob("*_E")
    return found
