from dataclasses import replace

from ros2_twins.faults.stream import Injection
from ros2_twins.protocol.manual_stations import refit_prompt
from ros2_twins.trial import Look
from ros2_twins.worlds.setting import Cartridge, Setting, Tool

TABLE = Setting(Look((0, 1, 2, 3, 4, 5), (0, 1, 2, 0, 1, 2)), (Cartridge(0.4, 0.6, 1100.0),) * 6)


def test_the_first_prompt_gives_the_whole_table():
    text = refit_prompt(None, TABLE)
    assert "station 5: mass_kg 0.4, friction 0.6, stiffness_n_m 1100" in text
    assert "red square, yellow disc, green diamond" in text


def test_the_camera_is_swung_for_a_new_viewpoint_and_then_put_back():
    swung = replace(TABLE, camera_swing_deg=25.0)
    assert "camera 25° up" in refit_prompt(TABLE, swung)
    assert "camera back" in refit_prompt(swung, TABLE)


def test_a_software_fault_gets_the_same_handling_as_a_swap():
    sham = refit_prompt(TABLE, replace(TABLE, injection=Injection("wrench", "gain", 0.1)))
    swap = refit_prompt(TABLE, replace(TABLE, tool=Tool(shortening_m=0.002)))
    assert sham == refit_prompt(TABLE, TABLE)
    assert sham.splitlines()[:-1] == swap.splitlines()[:-1]
    assert swap.endswith("shortening_m 0.002  <- CHANGE")
