import pytest

from ros2_twins.robot.stamps import FrozenError, Stamps

NOW, MS = 10**18, 10**6


def test_a_late_stamp_is_kept_and_one_from_another_clock_is_not():
    assert Stamps().objection(NOW - 700 * MS, NOW) == ""
    assert "3.0 s behind" in Stamps().objection(NOW - 3000 * MS, NOW)
    assert "3.0 s ahead" in Stamps().objection(NOW + 3000 * MS, NOW)


def test_a_skew_near_the_limit_does_not_switch_clocks_back_and_forth():
    stamps = Stamps()
    replaced = [bool(stamps.objection(NOW - ms * MS, NOW)) for ms in (990, 1010, 990, 1010, 20)]
    assert replaced == [False, True, True, True, False]


def test_a_repeated_stamp_is_a_frozen_driver_unless_it_is_zero():
    stamps = Stamps()
    assert [stamps.objection(0, NOW + i) for i in range(2)] == ["stamps are zero"] * 2
    stamps.objection(NOW, NOW)
    with pytest.raises(FrozenError):
        stamps.objection(NOW, NOW + 5000 * MS)
    assert stamps.objection(NOW + 5000 * MS, NOW + 5000 * MS) == ""
