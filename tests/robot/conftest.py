import pytest


@pytest.fixture(scope="session")
def arm(simulator):
    return simulator.strokes.arm
