from ros2_twins.robot.vitals import Vitals


def running(silence_s=0.5):
    vitals = Vitals(silence_s)
    for i in range(101):
        vitals.forwarded(i / 100)
    return vitals


def test_a_stream_has_a_rate_until_it_falls_silent():
    level, _, values = running().report(1.1)
    assert (level, values["rate_hz"], values["age_s"]) == ("ok", 100, 0.1)
    assert running().report(1.6)[:2] == ("error", "silent for 0.6 s")
    assert running().report(9)[2]["rate_hz"] == 0


def test_a_drop_warns_for_a_while_and_is_an_error_if_nothing_follows():
    vitals = running()
    vitals.dropped("not finite", 1.01)
    assert vitals.report(1.1)[:2] == ("warn", "not finite")
    assert vitals.report(5)[:2] == ("error", "not finite")
    vitals.forwarded(5)
    assert vitals.report(5)[0] == "ok"


def test_gaps_count_as_losses_but_a_restarted_driver_does_not():
    vitals = running()
    for number in (7, 8, 11, 1, 2, None, 50):
        vitals.numbered(number, 1)
    level, _, values = vitals.report(1)
    assert (level, values["lost"]) == ("warn", 2)
