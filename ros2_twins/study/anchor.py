"""The one assembly of an anchor, on any rig and with the yoke in any process."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from ros2_twins.agents.policies import POLICIES
from ros2_twins.agents.registry import AgentFactory, agent_factory
from ros2_twins.keys import Keys
from ros2_twins.protocol.anchor_protocol import AnchorProtocol
from ros2_twins.protocol.conditions import Stream
from ros2_twins.protocol.control_agents import CONTROL_AGENTS, Secrets
from ros2_twins.protocol.generate import Generator
from ros2_twins.protocol.rig import Rig
from ros2_twins.protocol.runner import TrialRunner
from ros2_twins.protocol.stream_run import StreamRun
from ros2_twins.protocol.truth import Assignment
from ros2_twins.protocol.twin import learner_seed
from ros2_twins.protocol.twin_host import NewTwin, TwinHost
from ros2_twins.protocol.yoke import Opening, Yoke, YokeLink
from ros2_twins.recording.resume import read_past
from ros2_twins.recording.stream_writer import StreamWriter
from ros2_twins.robot.description import describe
from ros2_twins.robot.profile import Profile
from ros2_twins.sim.simulator import Simulator
from ros2_twins.study.calibration import Calibration
from ros2_twins.study.file import Study
from ros2_twins.study.folder import bag_name
from ros2_twins.study.window import Window


def simulator_for(study: Study, profile: Profile) -> Simulator:
    """The study's simulator. A process has one, so that its cache serves every anchor."""
    return _simulator(profile.model_dump_json(), study.strokes_m)


@lru_cache(1)
def _simulator(profile: str, strokes_m: tuple[float, ...]) -> Simulator:
    return Simulator(Profile.model_validate_json(profile), strokes_m)


def draw_anchor(
    study: Study, profile: Profile, assignment: Assignment, calibration: Calibration | None = None
) -> AnchorProtocol:
    """An assignment's hidden truth and oracles, with what the study does in it.

    The oracles come from any `calibration`.
    """
    runner = simulator_for(study, profile).runner(Keys(study.seed, f"{assignment.anchor}/oracle"))
    keys = Keys(study.seed, assignment.anchor)
    calibrated = partial(calibration.frequencies, study) if calibration else None
    generator = Generator(runner, study.facts(), keys, study.oracle_draws, calibrated)
    truths, oracles = generator.anchor(assignment, study.trials, study.evaluations, study.format)
    policy, shared = POLICIES[study.policy], study.execution == "shared"
    return AnchorProtocol(
        study.facts(), truths, oracles, study.trials, policy, study.capabilities, shared
    )


def record_anchor(
    study: Study,
    profile: Profile,
    assignment: Assignment,
    protocol: AnchorProtocol,
    rig: Rig,
    yoke: YokeLink,
    folder: Path,
    progress: Callable[[str], None] = lambda text: None,
) -> None:
    """Run a drawn anchor on `rig`, and log it through `yoke`, whose bags go into `folder`.

    Trials that those bags already hold are not repeated. `progress` is told of each new trial.
    """
    facts, perception = study.facts(), simulator_for(study, profile).perception
    keys, joints = Keys(study.seed, assignment.anchor), perception.strokes.arm.joint_names
    irreplaceable = not rig.sensors.repeatable

    def begin(stream: Stream) -> StreamRun:
        name, row, own = bag_name(assignment, stream), stream.condition, protocol.truth_for(stream)
        past, total = read_past(folder / name, facts), study.trials.total(own)
        twins = tuple(
            NewTwin(agent, condition, role, facts, learner_seed(keys, agent), study.format)
            for condition, role in row.twins.items()
            for agent in stream.agents
        )
        opening = Opening(
            name, row.name, facts, own, protocol.oracles, twins, joints, irreplaceable
        )
        keeps_raw = irreplaceable or study.keeps_raw(assignment, stream)
        shown = describe(profile, perception.strokes.parked_rad) if keeps_raw else None
        yoke.open(replace(opening, takes_over=bool(row.history), description=shown))
        where = f"{assignment.anchor}, stream {stream.name}: trial"
        return StreamRun(
            name, row, yoke, past, keeps_raw, lambda i: progress(f"{where} {i + 1} of {total}")
        )

    protocol.run(runner := TrialRunner(rig, perception, keys), study.streams(), begin)
    yoke.seal()
    runner.finish()


def simulate_anchor(
    study: Study,
    profile: Profile,
    assignment: Assignment,
    folder: Path,
    window: Window | None = None,
) -> None:
    """Write an anchor's bags into `folder`, with rig, yoke and twins in this process.

    Each stroke is shown in any `window`, which changes no result.
    """
    protocol = draw_anchor(study, profile, assignment)
    secrets = Secrets(protocol.truths[study.evaluations[0]], protocol.oracles)
    factories: dict[str, AgentFactory] = {
        agent: partial(CONTROL_AGENTS[agent], secrets)
        if agent in CONTROL_AGENTS
        else agent_factory(agent, study.hosting)
        for agent in study.agent_names
    }
    rig = simulator_for(study, profile).rig(study.disturbances)
    with (
        window.showing(rig) if window else nullcontext(rig) as rig,
        closing(TwinHost(factories, timed=study.clocks)) as twins,
        closing(Yoke(twins, partial(StreamWriter, folder))) as yoke,
    ):
        record_anchor(study, profile, assignment, protocol, rig, yoke, folder)
