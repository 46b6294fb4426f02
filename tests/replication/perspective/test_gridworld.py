import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from ros2_twins.replication.perspective.gridworld import GridworldEnv, Gridworlds

UP, DOWN, LEFT, RIGHT, STAY = range(5)


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_it_is_a_gymnasium_environment():
    check_env(GridworldEnv(), skip_render_check=True)


def test_walls_block_and_zones_are_thirds_of_the_width():
    env = GridworldEnv(steps=100)
    assert env.reset(seed=0)[1] == {"x": 7, "y": 4, "zone": 1}
    assert [env.step(a)[4] for a in [LEFT] * 9 + [UP] * 6][-1] == {"x": 0, "y": 0, "zone": 0}
    zones = [env.step(RIGHT)[4]["zone"] for _ in range(16)]
    assert zones == [0] * 4 + [1] * 5 + [2] * 7
    assert [env.step(DOWN)[4] for _ in range(10)][-1] == {"x": 14, "y": 8, "zone": 2}


def test_an_episode_is_truncated_and_must_be_reset():
    env = GridworldEnv(steps=2)
    env.reset(seed=0)
    with pytest.raises(gymnasium.error.InvalidAction):
        env.step(-1)
    assert [env.step(STAY)[1:4] for _ in range(2)] == [(0, False, False), (0, False, True)]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(STAY)


def test_each_zone_has_its_noise_which_the_switch_reverses():
    worlds = Gridworlds([np.random.default_rng(i) for i in range(3)], steps=2000, switch_at=1000)
    seen = []
    for _ in range(2000):
        worlds.step(np.array([LEFT, STAY, RIGHT]))
        seen.append(worlds.observe() - worlds.prototypes[range(3), worlds.zone])
    assert np.linalg.norm(worlds.prototypes, axis=-1) == pytest.approx(0.5)
    assert np.std(seen[10:1000], axis=(0, 2)) == pytest.approx([0.6, 0.3, 0.05], rel=0.03)
    assert np.std(seen[1000:], axis=(0, 2)) == pytest.approx([0.05, 0.3, 0.6], rel=0.03)


def test_the_environment_is_one_world_of_the_batch():
    env, worlds = GridworldEnv(9), Gridworlds([np.random.default_rng(s) for s in (1, 5)], 9)
    env.reset(seed=5)
    for action in (RIGHT, RIGHT, RIGHT, UP):
        worlds.step(np.array([LEFT, action]))
        assert np.array_equal(env.step(action)[0], worlds.observe()[1].astype(np.float32))
