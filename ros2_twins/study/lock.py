"""Locks a study before it runs (§5.6)."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ros2_twins import __version__
from ros2_twins.errors import TwinsError
from ros2_twins.robot.profile import Profile
from ros2_twins.study.agent_files import inspect_agents
from ros2_twins.study.code import code_digest, library_versions
from ros2_twins.study.file import Study
from ros2_twins.study.manifest import robot_digest
from ros2_twins.study.registration import (
    FIRST_LOCKED_ANCHOR,
    Lock,
    Registration,
    Sizing,
    Terms,
    digest,
    held_out_families,
    portable,
)
from ros2_twins.worlds.families import family_of

_MAX_BYTES = 10**8
LOCK_FILE = TypeAdapter(Lock)
_HELD_OUT = ".held-out"


@dataclass(frozen=True)
class LockFiles:
    """The files beside a study file, which may be the held-out one."""

    study: Path

    @property
    def is_held_out(self) -> bool:
        """Whether the study is the held-out one that a lock wrote."""
        return self.study.stem.endswith(_HELD_OUT)

    @property
    def lock(self) -> Path:
        """The lock's file."""
        return self._beside(".lock.json")

    @property
    def preregistration(self) -> Path:
        """The text to deposit with a registry."""
        return self._beside(".preregistration.txt")

    @property
    def held_out(self) -> Path:
        """The study of the held-out families."""
        return self._beside(f"{_HELD_OUT}.yaml")

    def _beside(self, ending: str) -> Path:
        return self.study.with_name(self.study.stem.removesuffix(_HELD_OUT) + ending)


def make_lock(study: Study, profile: Profile, sizing: Sizing | None = None) -> Lock:
    """The lock of a study on a robot, with the plan that sized it if there is one."""
    if listed := [name for name in study.families if family_of(name).held_out]:
        raise TwinsError(
            f"{min(listed)} is held out, so it cannot be among a locked study's families; take it "
            "out, and the lock gives it a study and a seed of its own"
        )
    first = max(study.first_anchor, FIRST_LOCKED_ANCHOR)
    locked = portable(study).model_copy(update={"first_anchor": first})
    terms = Terms(
        study=(data := locked.model_dump(mode="json")),
        study_sha256=digest(data),
        assignments_sha256=digest([asdict(assignment) for assignment in locked.assignments()]),
        code_sha256=code_digest(),
        robot_sha256=robot_digest(profile),
        agents_sha256=inspect_agents(study).hashes,
        held_out_families=held_out_families(),
        sizing=sizing,
    )
    today = datetime.now(UTC).date().isoformat()
    return Lock(2, "", terms, today, __version__, library_versions()).sealed()


def read_lock(path: Path) -> Lock:
    """The lock in a file. Raises `TwinsError` if it is damaged or edited."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            lock = LOCK_FILE.validate_json(file.read(_MAX_BYTES))
    except (ValidationError, UnicodeDecodeError):
        raise TwinsError(
            f"{path} is not a lock of format 1 or 2; restore it from a copy, or upgrade ros2_twins"
        ) from None
    if lock != lock.sealed():
        raise TwinsError(f"{path} has been edited, and no longer has its hash; restore it")
    return lock


def registration_of(source: Path, earlier: Registration | None) -> Registration | None:
    """That of the lock beside the study file `source`, or else the one that the run already has."""
    files = LockFiles(source)
    if files.lock.is_file():
        lock = read_lock(files.lock)
        if not earlier or earlier.lock.sha256 != lock.sha256:
            return Registration(lock, files.is_held_out)
    elif files.is_held_out and not earlier:
        raise TwinsError(f"{source} belongs to a lock; put {files.lock.name} back beside it")
    return earlier
