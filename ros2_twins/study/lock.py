"""Locks a study before it runs, and holds its runs to the lock (§5.6)."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ros2_twins import __version__
from ros2_twins.errors import TwinsError
from ros2_twins.robot.profile import Profile
from ros2_twins.settings import MAX_BYTES
from ros2_twins.study.code import code_digest, library_versions
from ros2_twins.study.file import MAX_ANCHORS, Study
from ros2_twins.study.folder import RunFolder, robot_digest
from ros2_twins.study.registration import (
    Deviation,
    Lock,
    Registration,
    Sizing,
    Terms,
    digest,
    held_out_families,
    portable,
)
from ros2_twins.worlds.families import family_of

FIRST_LOCKED_ANCHOR = MAX_ANCHORS
"""No run that counts from 0 gets this far, so even an undeclared pilot shares no anchor."""
MAX_REASON = 2000
LOCK_FILE = TypeAdapter(Lock)
_HELD_OUT = ".held-out"


@dataclass(frozen=True)
class LockFiles:
    """The files beside a study file, which may be the held-out one."""

    study: Path

    @property
    def is_held_out(self) -> bool:
        return self.study.stem.endswith(_HELD_OUT)

    @property
    def lock(self) -> Path:
        return self._beside(".lock.json")

    @property
    def preregistration(self) -> Path:
        return self._beside(".preregistration.txt")

    @property
    def held_out(self) -> Path:
        return self._beside(f"{_HELD_OUT}.yaml")

    def _beside(self, ending: str) -> Path:
        return self.study.with_name(self.study.stem.removesuffix(_HELD_OUT) + ending)


def make_lock(study: Study, profile: Profile, sizing: Sizing | None = None) -> Lock:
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
        agents_sha256=study.require_agents(),
        held_out_families=held_out_families(),
        sizing=sizing,
    )
    today = datetime.now(UTC).date().isoformat()
    return Lock(1, "", terms, today, __version__, library_versions()).sealed()


def read_lock(path: Path) -> Lock:
    try:
        with path.open(encoding="utf-8-sig") as file:
            lock = LOCK_FILE.validate_json(file.read(MAX_BYTES))
    except (ValidationError, UnicodeDecodeError):
        raise TwinsError(
            f"{path} is not a lock of format 1; restore it from a copy, or upgrade ros2_twins"
        ) from None
    if lock != lock.sealed():
        raise TwinsError(f"{path} has been edited, and no longer has its hash; restore it")
    return lock


def register(
    study: Study, source: Path, out: Path, profile: Profile, reason: str = ""
) -> tuple[Study, Registration | None]:
    """The study as it must run, and its registration if `source` or the run in `out` is locked.

    Whatever departs from the lock is refused, unless `reason` insists or the run already has it.
    """
    files, reason = LockFiles(source), " ".join(reason.split())
    folder = RunFolder(out) if (out / "manifest.json").is_file() else None
    registration = folder.manifest.registration if folder else None
    if files.lock.is_file():
        lock = read_lock(files.lock)
        if not registration or registration.lock.sha256 != lock.sha256:
            registration = Registration(lock, files.is_held_out)
    elif files.is_held_out and not registration:
        raise TwinsError(f"{source} belongs to a lock; put {files.lock.name} back beside it")
    if not registration:
        if reason:
            raise TwinsError(f"{source} is not locked, so there is nothing to deviate from")
        return study, None
    if len(reason) > MAX_REASON:
        raise TwinsError(f"the reason for a deviation may have up to {MAX_REASON} characters")

    planned = registration.lock.study(held_out=registration.held_out)
    if study.first_anchor < FIRST_LOCKED_ANCHOR:
        study = study.model_copy(update={"first_anchor": planned.first_anchor})
    departures = planned.differences(portable(study))
    if folder and (edits := portable(folder.study).differences(portable(study))):
        raise TwinsError(
            f"{out} holds a different run: {'; '.join(edits)}. A run that has begun cannot change, "
            "even with a reason. Undo that, or choose another --out"
        )
    noted = []
    if not folder or folder.unfinished():  # Otherwise the software records nothing more.
        departures += _software_changes(registration.lock, study, profile)
        noted = [Deviation(what, "") for what in _library_changes(registration.lock)]
    known = {deviation.what for deviation in registration.deviations}
    if (departures := [what for what in departures if what not in known]) and not reason:
        raise TwinsError(
            f"{source} is locked, but {'; '.join(departures)}. Undo that, or insist with "
            "--deviate 'the reason' (in a launch, deviate:=), and the report will list it"
        )
    if reason and not departures and all(d.reason != reason for d in registration.deviations):
        departures = ["the experimenter declared a deviation"]
    deviations = *registration.deviations, *(Deviation(what, reason) for what in departures), *noted
    return study, replace(registration, deviations=tuple(dict.fromkeys(deviations)))


def _software_changes(lock: Lock, study: Study, profile: Profile) -> Iterator[str]:
    terms, agents = lock.terms, study.require_agents()
    hashes = {
        "the code of ros2_twins": (terms.code_sha256, code_digest()),
        "the robot's profile or URDF": (terms.robot_sha256, robot_digest(profile)),
    }
    for agent in sorted(agents.keys() & terms.agents_sha256.keys()):
        hashes[f"the module of {agent}"] = terms.agents_sha256[agent], agents[agent]
    for what, (was, now) in hashes.items():
        if was != now:
            yield f"{what} has changed (its hash was {was[:12]} and is now {now[:12]})"


def _library_changes(lock: Lock) -> Iterator[str]:
    """They are listed but not refused, since a lock is often made on another machine."""
    for name, now in library_versions().items():
        if (was := lock.libraries.get(name, now)) != now:
            yield f"{name} was version {was} and is now {now}"
