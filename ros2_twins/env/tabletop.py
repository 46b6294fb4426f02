"""A study's trial runner behind Gymnasium's interface."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ros2_twins.env.episode import episode_keys, episode_settings
from ros2_twins.env.observation import Observation, observation_of
from ros2_twins.errors import TwinsError, UnknownNameError
from ros2_twins.observations import TRACE_TIMES_NS
from ros2_twins.protocol.observed import raw_look, raw_record
from ros2_twins.protocol.runner import TrialRunner
from ros2_twins.robot.profile import Profile, load_profile
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.vision import COLOURS, SHAPES
from ros2_twins.study.anchor import simulator_for
from ros2_twins.study.loading import StudySource, load_for_family
from ros2_twins.study.manifest import with_parts
from ros2_twins.study.typed import name_in
from ros2_twins.trial import Command, Facts, Record
from ros2_twins.worlds import own_family
from ros2_twins.worlds.families import FAMILIES, family_of
from ros2_twins.worlds.setting import Setting


class TabletopEnv(gymnasium.Env[Observation, np.int64]):
    """One step is one trial, and one episode one world. docs/guides/gymnasium.md describes it.

    Args:
        family: A development family or a `module:Class`, with any hardship. By default it is the
            study's first.
        observation: `record`, or `raw` for frames and traces too.
        study: The study whose robot, commands, changes, budget and disturbances apply: a path, a
            shipped name or a dict.
        render_mode: `rgb_array` has `render` give the camera's latest frame.

    Raises:
        TwinsError: If an argument is not valid, or the family is held out.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}  # noqa: RUF012
    _runner: TrialRunner
    facts: Facts
    """What an agent is told in a study. Action `i` is `facts.commands[i]`."""

    def __init__(
        self,
        family: str | None = None,
        observation: str = "record",
        study: StudySource | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise UnknownNameError("render_mode", render_mode, ["rgb_array"])
        self._raw = name_in("observation", ("record", "raw"), observation) == "raw"
        loaded = load_for_family(study or {}, family)
        if (chosen := family_of(loaded.families[0])).held_out:
            raise TwinsError(
                f"{loaded.families[0]} is held out, to test agents on worlds on which nothing was "
                "trained or tuned; use one of "
                + ", ".join(name for name, other in FAMILIES.items() if not other.held_out)
            )
        for name in loaded.own_families:
            own_family.loaded(name)
        profile = load_profile(loaded.robot)
        self._study, self._joints = (
            with_parts(loaded, profile, "simulation"),
            len(profile.posture_rad),
        )
        self._looks_once = not (self._raw or chosen.hardship)  # No badge changes in an episode.
        self._simulator = simulator_for(loaded, profile)
        self.facts, self.render_mode = loaded.facts(), render_mode
        self.action_space = spaces.Discrete(len(self.facts.commands))
        self.observation_space = _space(self.facts, profile, raw=self._raw)
        self._settings: list[Setting] = []
        self._executed: list[Command] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Draw a new world, and look at it."""
        super().reset(seed=seed)
        keys, study = episode_keys(int(self.np_random.integers(2**63))), self._study
        settings = episode_settings(study, keys)
        if self._settings:
            self._runner.discard()
        self._settings, self._executed = settings, []
        self._runner = self._simulator.runner(keys, study.disturbances, study.repeats)
        self._frames = self._see()
        return self._observation(None), {}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Carry out a command, and look again. The reward is 0, and `info` is empty."""
        if (slot := len(self._executed)) == len(self._settings):
            raise gymnasium.error.ResetNeeded("call reset() to begin an episode")
        if not self.action_space.contains(action):
            last = len(self.facts.commands) - 1
            raise gymnasium.error.InvalidAction(f"an action is 0 to {last}, not {action!r}")
        if self._looks_once:
            self._runner.arrange(self._settings[slot])
        outcome = self._runner.execute(slot, command := self.facts.commands[action])
        self._executed.append(command)
        assert outcome.sensed
        self._frames = outcome.sensed.frames
        if not self._looks_once:
            self._see()
        record = raw_record(outcome.record, outcome.sensed) if self._raw else outcome.record
        return self._observation(record), 0.0, False, slot + 1 == len(self._settings), {}

    def render(self) -> Any:
        """The camera's frame at the end of the last stroke, or else before the first."""
        return self._frames.values[-1].copy() if self.render_mode else None

    def _see(self) -> Signal:
        """Set the table for the next trial, and take its look. Returns the frame."""
        slot = len(self._executed)
        setting = self._settings[min(slot, len(self._settings) - 1)]
        self._runner.arrange(setting if setting.resets else setting.left_by(self._executed))
        sight = self._runner.look(slot)
        assert sight.view
        self._look = raw_look(sight.look, sight.view) if self._raw else sight.look
        return sight.view

    def _observation(self, record: Record | None) -> Observation:
        return observation_of(self.facts, self._look, record, joints=self._joints)


def _space(facts: Facts, profile: Profile, *, raw: bool) -> spaces.Dict:
    def numbers(*shape: int) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, shape, np.float64)

    def frame() -> spaces.Box:
        return spaces.Box(0, 255, (*profile.camera.size_px[::-1], 3), np.uint8)

    parts: dict[str, spaces.Space[Any]] = {
        "colours": spaces.MultiDiscrete([len(COLOURS)] * facts.stations),
        "shapes": spaces.MultiDiscrete([len(SHAPES)] * facts.stations),
        "station": spaces.Discrete(facts.stations + 1),
        "values": numbers(len(facts.channels)),
    }
    if raw:
        joints, wrench = (numbers(len(TRACE_TIMES_NS), n) for n in (len(profile.posture_rad), 6))
        parts |= {"view": frame(), "frame": frame(), "joints": joints, "wrench": wrench}
    return spaces.Dict(parts)
