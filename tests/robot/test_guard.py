import numpy as np

from ros2_twins.robot.guard import ORDERS, ForceLimit, Watchdog


def test_a_stall_of_the_watchdog_itself_raises_no_alarm(profile):
    clock = [0.0]
    watchdog = Watchdog(profile.limits, sensors=False, clock_s=lambda: clock[0])
    watchdog.heard(ORDERS)
    clock[0] = 10.0
    assert watchdog.alarm() == ""
    watchdog.heard(ORDERS)
    clock[0] = 20.0
    assert watchdog.alarm() == ""
    assert "heartbeat" in watchdog.alarm()


def test_the_allowance_after_a_force_stop_shrinks_back_to_the_limit(profile):
    limit = ForceLimit(profile.limits.model_copy(update={"force_n": 20.0}))

    def exceeded(load_n):
        return limit.exceeded_by(np.array([3.0, 0.0, 50.0 + load_n]))

    exceeded(0)
    limit.resume()
    assert [exceeded(load_n) for load_n in (-19, 19, 21, 30)] == [False, False, True, True]
    limit.resume()
    assert [exceeded(load_n) for load_n in (34, 36, 25, 31)] == [False, True, False, True]
    assert [exceeded(load_n) for load_n in (0, 19, 21)] == [False, False, True]
