"""The one check before a study runs, in simulation or on a robot. It changes nothing on disk."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ros2_twins.errors import TwinsError
from ros2_twins.robot.profile import Profile, load_profile
from ros2_twins.study import robot_checks
from ros2_twins.study.agent_files import AgentFiles, inspect_agents
from ros2_twins.study.anchor import simulator_for
from ros2_twins.study.calibration.file import load_calibration
from ros2_twins.study.calibration.records import Calibration
from ros2_twins.study.departures import manifest_to_run_under
from ros2_twins.study.file import Study
from ros2_twins.study.folder import RunFolder, locked, require_run_or_empty
from ros2_twins.study.loading import StudySource, load_study, study_path
from ros2_twins.study.lock import registration_of
from ros2_twins.study.manifest import Manifest, RigKind, with_parts
from ros2_twins.study.switched_checks import check_switched


@dataclass(frozen=True)
class CheckedStudy:
    """A study that may run into `out`, with all that it needs."""

    out: Path
    manifest: Manifest
    """What the run would be if it began now."""
    profile: Profile
    calibration: Calibration | None
    agents: AgentFiles
    reason: str

    @property
    def study(self) -> Study:
        """The study as it must run, which under a lock has the lock's anchors."""
        return self.manifest.study

    @contextmanager
    def folder(self) -> Iterator[RunFolder]:
        """Begin or resume the run, and keep other runs out of its folder meanwhile."""
        self.out.mkdir(parents=True, exist_ok=True)
        with locked(self.out):
            yield RunFolder.create(self.out, self._settled())

    def _settled(self) -> Manifest:
        return manifest_to_run_under(self.manifest, self.agents, _begun(self.out), self.reason)


def check_study(
    source: StudySource,
    out: Path,
    *,
    anchors: int | None = None,
    seed: int | None = None,
    robot: str | None = None,
    rig: RigKind = "simulation",
    calibration: str = "",
    deviate: str = "",
    resets: bool = True,
) -> CheckedStudy:
    """Read a study as `load_study` does, and raise `TwinsError` unless it may run into `out`.

    `anchors`, `seed` and `robot` override the file's values. `calibration` is a path, and `deviate`
    is the user's reason to depart from the lock or from the software that the run began with.
    On a table without `resets`, no trial is shared.
    """
    require_run_or_empty(out)
    begun = _begun(out)
    earlier = begun.manifest.registration if begun else None
    registration = earlier
    if not isinstance(source, Mapping):
        registration = registration_of(study_path(source), earlier)
    planned = begun.study if begun else registration.planned if registration else None
    earlier_format = planned is not None and planned.format == 1
    study = load_study(
        source, anchors=anchors, seed=seed, robot=robot, planned_earlier=earlier_format
    )
    if not resets:
        study = study.model_copy(update={"execution": "live"})
    study = with_parts(study, profile := load_profile(study.robot), rig)
    if profile.table.switched and not resets:
        raise TwinsError("a switched table must reset, or a block that is out would jam a shutter")
    study = registration.numbered(study) if registration else study
    agents = inspect_agents(study)
    if not begun or begun.unfinished():  # Otherwise nothing more is asked of the robot.
        check_robot(study, profile, rig)
    oracles = load_calibration(calibration, study, profile, rig)
    manifest = Manifest.of(
        study,
        profile,
        rig=rig,
        registration=registration,
        agents_sha256=agents.hashes,
        calibration_sha256=oracles.digest() if oracles else "",
    )
    manifest_to_run_under(manifest, agents, begun, deviate)
    return CheckedStudy(out, manifest, profile, oracles, agents, deviate)


def load_with_robot(source: str, robot: str | None, rig: RigKind) -> tuple[Study, Profile]:
    """A study and its robot, for a calibration. Raises `TwinsError` as `check_robot` does."""
    profile = load_profile((study := load_study(source, robot=robot)).robot)
    check_robot(study := with_parts(study, profile, rig), profile, rig)
    return study, profile


def check_robot(study: Study, profile: Profile, rig: RigKind = "simulation") -> None:
    """Raise `TwinsError` unless the robot can carry out every command of the study.

    A real one must pass all of the doctor's checks that need no driver.
    """
    if rig != "simulation":
        study.require_real_parts()
    if problem := robot_checks.study_problem(profile, study):
        raise TwinsError(problem)
    examined, switched = bool(study.capabilities.twins), profile.table.switched
    if switched and rig != "simulation" and (examined or not study.inventory):
        raise TwinsError(
            "a switched table has no hand for a capability profile, a hardship or a study that was "
            "planned with version 0.1; use a profile whose table is set by hand"
        )
    if study.inventory:
        try:
            study.inventory.require(study.families, study.changes, examined=examined)
        except TwinsError as error:
            hint = ". Only the parts under `table.switched` count, which suit `relational`"
            raise TwinsError(f"{error}{hint * bool(switched)}") from None
    simulator = simulator_for(study, profile)
    for command in study.facts().commands:
        simulator.check(simulator.strokes.trajectory(command))
    findings = chain(robot_checks.check_robot(profile, study), check_switched(profile))
    for finding in findings if rig == "hardware" else ():
        if finding.level == "FAIL":
            raise TwinsError(f"this robot cannot run the study: {finding.text}")


def _begun(out: Path) -> RunFolder | None:
    return RunFolder(out) if (out / "manifest.json").exists() else None
