import pytest

from ros2_twins.robot.stamps import FrozenError, Stamps, stamp_problem

NOW, MS = 10**18, 10**6


def stream(skews_ms):
    """A message every 20 ms, each stamped so long after it arrived."""
    return [(NOW + (20 * i + ms) * MS, NOW + 20 * i * MS) for i, ms in enumerate(skews_ms)]


def stall(ms, around=50):
    """Right stamps, of which those in the stall all arrive at its end."""
    stamps = [NOW + 20 * i * MS for i in range(2 * around + ms // 20)]
    return [(s, max(s, stamps[-around]) if i >= around else s) for i, s in enumerate(stamps)]


@pytest.mark.parametrize(
    ("times", "said"),
    [
        (stream([-101] * 100), "101 ms behind"),
        (stream([-700] * 100), "700 ms behind"),
        (stream([101] * 100), "101 ms ahead"),
        (stream([0] * 99 + [300]), "300 ms ahead"),
        (stream([0] * 99 + [-300]), "go backwards"),
        ([(0, NOW)], "zero"),
        ([(NOW, NOW)] * 5, "repeat"),
    ],
)
def test_stamps_that_would_move_a_window_are_objected_to(times, said):
    assert said in stamp_problem(times)


@pytest.mark.parametrize("times", [[], stream([-99] * 100), stream([99] * 100), stall(900)])
def test_a_small_skew_and_a_brief_stall_are_not(times):
    assert stamp_problem(times) == ""


def test_only_a_camera_is_advised_to_go_by_arrival():
    assert "camera_stamps: arrival" in stamp_problem(stream([-400] * 9), camera=True)
    assert "camera_stamps" not in stamp_problem(stream([-400] * 9))


def test_a_late_stream_keeps_its_stamps_and_is_trusted_again_once_it_is_prompt():
    stamps, times = Stamps(), stream([-400] * 200 + [0] * 60)
    assert [stamps.time_ns(*each) for each in times[:200]] == [stamp for stamp, _ in times[:200]]
    assert "400 ms behind" in stamps.problem()
    for each in times[200:]:
        stamps.time_ns(*each)
    assert stamps.problem() == ""


def test_the_samples_behind_a_long_stall_keep_their_stamps():
    stamps, times = Stamps(), stall(3000)
    assert [stamps.time_ns(*each) for each in times] == [stamp for stamp, _ in times]


@pytest.mark.parametrize("stamp_ns", [0, NOW - 3000 * MS, NOW + 3000 * MS])
def test_a_stamp_from_another_clock_is_replaced_and_still_objected_to(stamp_ns):
    stamps = Stamps()
    stamps.time_ns(NOW - MS, NOW - MS)
    assert stamps.time_ns(stamp_ns, NOW) == NOW
    assert stamps.problem()


def test_a_skew_near_the_limit_does_not_switch_clocks_back_and_forth():
    stamps, times = Stamps(), stream([-1010, -990, -1005, -990, -20])
    replaced = [stamps.time_ns(stamp, arrival) == arrival for stamp, arrival in times]
    assert replaced == [True, True, True, True, False]


def test_a_camera_that_goes_by_arrival_is_not_judged_by_its_stamps():
    stamps, times = Stamps(camera=True, by_arrival=True), stream([-400] * 9)
    assert [stamps.time_ns(*each) for each in times] == [arrival for _, arrival in times]
    assert stamps.problem() == ""


@pytest.mark.parametrize("by_arrival", [False, True])
def test_a_repeated_stamp_is_a_frozen_driver_unless_it_is_zero(by_arrival):
    stamps = Stamps(by_arrival=by_arrival)
    assert [stamps.time_ns(0, NOW + i) for i in range(2)] == [NOW, NOW + 1]
    stamps.time_ns(NOW, NOW)
    with pytest.raises(FrozenError):
        stamps.time_ns(NOW, NOW + 5000 * MS)
