"""Runs one anchor in simulation: the executed streams, then the passive twins from their bags."""

from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path

from ros2_twins.agents.policies import POLICIES
from ros2_twins.agents.registry import agent_factory
from ros2_twins.bags import raw
from ros2_twins.bags.stream import SLOT_NS, StreamWriter, reporter
from ros2_twins.bags.writer import BagWriter
from ros2_twins.keys import Keys
from ros2_twins.protocol.conditions import Role
from ros2_twins.protocol.course import Course
from ros2_twins.protocol.events import Ending, Event
from ros2_twins.protocol.experiment import Live
from ros2_twins.protocol.generate import Generator
from ros2_twins.protocol.truth import Assignment, Oracles, Truth
from ros2_twins.protocol.twin import Report, Twin, learner_seed
from ros2_twins.robot.profile import Profile
from ros2_twins.sim.rig import SimRig, Simulator
from ros2_twins.study.calibration import Calibration
from ros2_twins.study.file import Study
from ros2_twins.study.folder import bag_name
from ros2_twins.study.passive import add_yoked_twins
from ros2_twins.trial import Command, Look, Record

_STROKE_STARTS_NS = 3 * 10**9


def simulator_for(study: Study, profile: Profile) -> Simulator:
    """One simulator a process, so that its cache serves every anchor."""
    return _simulator(profile.model_dump_json(), tuple(v.stroke_mm / 1000 for v in study.levels))


@lru_cache(1)
def _simulator(profile: str, strokes_m: tuple[float, ...]) -> Simulator:
    return Simulator(Profile.model_validate_json(profile), strokes_m)


def draw_anchor(
    study: Study, profile: Profile, assignment: Assignment, calibration: Calibration | None = None
) -> tuple[Truth, Oracles]:
    rig = SimRig(simulator_for(study, profile), Keys(study.seed, f"{assignment.anchor}/oracle"))
    keys = Keys(study.seed, assignment.anchor)
    calibrated = partial(calibration.frequencies, study) if calibration else None
    generator = Generator(rig, study.facts(), keys, study.oracle_draws, calibrated)
    return generator.anchor(assignment, study.trials)


def run_anchor(study: Study, profile: Profile, assignment: Assignment, folder: Path) -> None:
    """Write the anchor's bags into `folder`."""
    facts, simulator = study.facts(), simulator_for(study, profile)
    truth, oracles = draw_anchor(study, profile, assignment)
    course = Course(facts, truth, oracles, study.trials, POLICIES[study.policy], study.capabilities)
    rig, streams = SimRig(simulator, truth.keys, study.disturbances), study.streams()

    def twin(agent: str, role: Role, report: Report) -> Twin:
        factory, seed = agent_factory(agent, study.hosting), learner_seed(truth.keys, agent)
        return Twin(factory, facts, seed, report, role, timed=study.clocks)

    with ExitStack() as stack:
        bags, lives = [], {}
        for stream in streams:
            bag, name = BagWriter(folder / bag_name(assignment, stream)), stream.condition.name
            bags.append(bag)
            stack.callback(bag.abandon)
            writer = StreamWriter(bag, name, facts, course.truth_for(stream), oracles)
            with_raw = study.keeps_raw(assignment, stream)
            recorder = _WithRaw(bag, writer, rig, simulator) if with_raw else writer
            role = stream.condition.twins[name]
            twins = [twin(agent, role, reporter(bag, agent, name)) for agent in stream.agents]
            lives[stream] = Live(stream.condition, twins, recorder)
        course.run(rig, lives)
        for stream, bag in zip(streams, bags, strict=True):
            add_yoked_twins(stream, bag, study.hosting, timed=study.clocks)


class _WithRaw:
    """A `Recorder` that puts the rig's raw data ahead of each look and record."""

    def __init__(
        self, bag: BagWriter, writer: StreamWriter, rig: SimRig, simulator: Simulator
    ) -> None:
        self._bag, self._writer, self._rig = bag, writer, rig
        self._joint_names = simulator.strokes.arm.joint_names

    def event(self, slot: int, event: Event) -> None:
        bag, start_ns = self._bag, slot * SLOT_NS
        if isinstance(event, Look):
            raw.write_frames(bag, self._rig.view, start_ns)
        elif isinstance(event, Record):
            raw.write_sensed(bag, self._rig.sensed, self._joint_names, start_ns + _STROKE_STARTS_NS)
        self._writer.event(slot, event)

    def executed(self, slot: int, command: Command) -> None:
        self._writer.executed(slot, command)

    def ending(self, ending: Ending) -> None:
        self._writer.ending(ending)
