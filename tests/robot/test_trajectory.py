import numpy as np
import pytest
from scipy.interpolate import BSpline, CubicHermiteSpline

from ros2_twins.robot.signals import Signal
from ros2_twins.robot.trajectory import Trajectory

STEP_NS = 50_000_000


@pytest.mark.parametrize("seed", range(5))
def test_poses_and_peaks_are_those_of_scipys_hermite_spline(seed):
    rng = np.random.default_rng(seed)
    times_ns = np.append(0, rng.integers(10**7, 10**9, 6).cumsum())
    trajectory = Trajectory(times_ns, *rng.normal(size=(2, 7, 3)))
    spline = CubicHermiteSpline(times_ns / 1e9, trajectory.angles_rad, trajectory.velocities_rad_s)
    dense_ns = np.linspace(0, times_ns[-1], 200_001)
    np.testing.assert_allclose(trajectory.at(dense_ns), spline(dense_ns / 1e9), atol=1e-9)
    for order, peaks in enumerate(trajectory.peaks(), start=1):
        np.testing.assert_allclose(peaks, np.abs(spline(dense_ns / 1e9, order)).max(0), rtol=0.01)


def test_points_between_two_rests_become_their_b_spline():
    points = np.random.default_rng(0).normal(size=(6, 2)).repeat([2, 1, 1, 1, 1, 2], axis=0)
    trajectory = Trajectory.along(Signal(STEP_NS * np.arange(8), points), 10.0)
    spline = BSpline(np.arange(-3, 11), np.vstack([points[:1], points, points[-1:]]), 3)
    places = np.linspace(0, 7, 200)
    np.testing.assert_allclose(trajectory.at(STEP_NS * places), spline(places), atol=1e-12)


def test_points_that_end_in_motion_run_on_and_brake():
    ramp = 0.05 * np.append(0, np.arange(10.0))[:, None]  # 1 rad/s
    trajectory = Trajectory.along(Signal(STEP_NS * np.arange(11), ramp), 4.0)
    assert not trajectory.velocities_rad_s[-1].any()
    assert trajectory.since(5 * STEP_NS).peaks()[1] == pytest.approx(4.0)
    assert trajectory.angles_rad[-1] - ramp[-1] == pytest.approx(1 / (2 * 4.0), abs=0.03)
