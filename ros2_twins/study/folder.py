"""A run's folder: the resolved study, the manifest, the bags and the results."""

import hashlib
import json
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from ros2_twins import __version__
from ros2_twins.errors import TwinsError
from ros2_twins.files import write_whole
from ros2_twins.protocol.conditions import Stream
from ros2_twins.protocol.truth import Assignment
from ros2_twins.robot.profile import Profile
from ros2_twins.settings import read_yaml, validate
from ros2_twins.study.file import Study, study_text
from ros2_twins.study.registration import Registration, portable

FORMAT = 1
RigKind: TypeAlias = Literal["simulation", "rehearsal", "hardware"]
_LOCK = ".lock"


@dataclass(frozen=True)
class Manifest:
    format: int
    package_version: str
    study: Study
    robot_sha256: str
    rig: RigKind
    calibration_sha256: str
    agents_sha256: dict[str, str]
    assignments: tuple[Assignment, ...]
    registration: Registration | None = None

    def write(self, folder: Path) -> None:
        text = TypeAdapter(Manifest).dump_json(self, indent=1).decode()
        write_whole(folder / "manifest.json", text)


def robot_digest(profile: Profile) -> str:
    described = profile.model_dump_json(exclude={"urdf"}, exclude_defaults=True).encode()
    return hashlib.sha256(described + profile.urdf_path.read_bytes()).hexdigest()


def bag_name(assignment: Assignment, stream: Stream) -> str:
    return f"{assignment.anchor}_{stream.name}"


class RunFolder:
    """An anchor is recorded under `partial/`, and is finished once all its bags are in `bags/`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.results, self.partial = path / "results", path / "partial"
        self.manifest = _read_manifest(path)
        self.study = self.manifest.study
        self.streams = self.study.streams()
        if (copy := path / "study.yaml").is_file():
            stored = portable(validate(Study, read_yaml(copy), copy))
            if edited := portable(self.study).differences(stored):
                raise TwinsError(
                    f"{copy} was edited after the run began ({'; '.join(edited)}); undo the edit"
                )

    @classmethod
    def for_study(
        cls,
        path: Path,
        study: Study,
        profile: Profile,
        rig: RigKind = "simulation",
        calibration: str = "",
        registration: Registration | None = None,
    ) -> "RunFolder":
        """Start a run, or open it if it is this very run. Call it while holding `locked`."""
        robot, agents = robot_digest(profile), study.require_agents()
        if not (path / "manifest.json").exists():
            parts = study, robot, rig, calibration, agents, study.assignments(), registration
            Manifest(FORMAT, __version__, *parts).write(path)
        folder = cls(path)
        changed = portable(folder.study).differences(portable(study))
        if not changed and folder.manifest.robot_sha256 != robot:
            changed.append("the robot's profile or URDF has changed")
        edited = [
            name for name in agents if folder.manifest.agents_sha256.get(name) != agents[name]
        ]
        if not changed and edited:
            changed.append(f"the module of {edited[0]} has been edited")
        if folder.manifest.rig != rig:
            changed.append(f"it was recorded in {folder.manifest.rig}, and this is {rig}")
        if folder.manifest.calibration_sha256 != calibration:
            changed.append("it began with another calibration")
        locks = (r and r.lock.sha256 for r in (folder.manifest.registration, registration))
        if len(set(locks)) > 1:
            changed.append("it did not begin under this lock")
        if folder.manifest.package_version != __version__ and folder.unfinished():
            changed.append(f"it began under ros2_twins {folder.manifest.package_version}")
        if changed:
            raise TwinsError(
                f"{path} holds a different run: {'; '.join(changed)}. Nothing was changed. Choose "
                f"another --out, or {folder.how_to_resume}"
            )
        now = replace(folder.manifest, study=study, registration=registration)
        if now != folder.manifest:  # it has further deviations, or its agents or robot have moved
            folder.manifest, folder.study = now, study
            now.write(path)
        folder.write_study()
        return folder

    def write_study(self) -> None:
        write_whole(self.path / "study.yaml", study_text(self.study))

    def note_interim_look(self, finished: int) -> None:
        (looks := self.path / "interim").mkdir(exist_ok=True)
        (looks / f"{finished}.look").touch()

    def interim_looks(self) -> list[int]:
        """How many anchors were finished at each."""
        return sorted(int(look.stem) for look in self.path.glob("interim/[0-9]*.look"))

    @property
    def how_to_resume(self) -> str:
        if self.manifest.rig != "simulation":
            return f"resume the run by launching {self.manifest.rig}.launch.py as before"
        command = ["twins", "run", str(self.path / "study.yaml"), "--out", str(self.path)]
        return f"resume the run with `{shlex.join(command)}`"

    def bag(self, assignment: Assignment, stream: Stream) -> Path:
        return self.path / "bags" / bag_name(assignment, stream)

    def is_finished(self, assignment: Assignment) -> bool:
        return all(self.bag(assignment, stream).is_dir() for stream in self.streams)

    def unfinished(self) -> list[Assignment]:
        return [a for a in self.manifest.assignments if not self.is_finished(a)]

    def recording(self, assignment: Assignment) -> Path:
        """Where the graph records an anchor, with any bags that an interrupted commit had moved."""
        (folder := self.partial / assignment.anchor).mkdir(parents=True, exist_ok=True)
        for bag in (self.bag(assignment, stream) for stream in self.streams):
            if bag.exists() and not (folder / bag.name).exists():
                bag.rename(folder / bag.name)
        return folder

    def commit(self, assignment: Assignment, recorded: Path) -> None:
        """Move an anchor's bags into place. They replace any that an interrupted commit left."""
        (self.path / "bags").mkdir(exist_ok=True)
        bags = [self.bag(assignment, stream) for stream in self.streams]
        for bag in filter(Path.exists, bags):
            shutil.rmtree(bag)
        for bag in bags:
            (recorded / bag.name).rename(bag)
        shutil.rmtree(recorded)
        with suppress(OSError):  # other anchors are still being recorded
            self.partial.rmdir()


def require_run_or_empty(path: Path, marker: str = "manifest.json") -> None:
    if path.is_file():
        raise TwinsError(f"{path} is a file; give a folder as --out")
    visible = path.is_dir() and any(not entry.name.startswith(".") for entry in path.iterdir())
    if visible and not (path / marker).exists():
        raise TwinsError(
            f"{path} holds other files and no such run; give a new or empty folder as --out"
        )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs out. The operating system frees the lock however the process ends."""
    lock = FileLock(path / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise TwinsError(
            f"another twins command is working in {path}; wait for it to end, or stop it"
        ) from None
    try:
        yield
    finally:
        lock.release()


def _read_manifest(path: Path) -> Manifest:
    file = path / "manifest.json"
    if not file.is_file():
        raise TwinsError(
            f"{path} is not a run's folder: it has no manifest.json; give the --out of `twins run`"
        )
    try:
        data = json.loads(file.read_bytes())
        if data["format"] > FORMAT:
            raise TwinsError(
                f"{file} has format {data['format']}, newer than {FORMAT}; upgrade ros2_twins"
            )
        return TypeAdapter(Manifest).validate_python(data)
    except (ValueError, KeyError, TypeError) as error:
        raise TwinsError(f"{file} is damaged ({error}); restore it from a copy") from None
