"""A run's folder: the resolved study, the manifest, the bags and the results."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ros2_twins.bags.storage import Loss
from ros2_twins.errors import TwinsError
from ros2_twins.files import write_whole
from ros2_twins.protocol.conditions import Stream
from ros2_twins.protocol.truth import Assignment, Truth
from ros2_twins.recording.spare_bag import SPARE
from ros2_twins.recording.stream_log import StreamLog, read_stream
from ros2_twins.settings import read_yaml, validate
from ros2_twins.study.file import Study
from ros2_twins.study.loading import study_text
from ros2_twins.study.manifest import Manifest, same_robot
from ros2_twins.study.registration import portable
from ros2_twins.worlds.disturbances import UNDISTURBED

COUNTERPART = "counterpart"
"""The folder, inside a run on a rig, of its simulated counterpart."""
_LOCK = ".lock"


def bag_name(assignment: Assignment | Truth, stream: Stream) -> str:
    """The name of the bag that holds one stream of one anchor."""
    return f"{assignment.anchor}_{stream.name}"


def counterpart_study(study: Study) -> Study:
    """What a rig is set beside. One anchor's raw signals show all of a simulation's timing."""
    return study.model_copy(update={"disturbances": UNDISTURBED, "keep_raw": "first"})


class RunFolder:
    """An anchor is recorded under `partial/`, and is finished once all its bags are in `bags/`.

    The results go in `out/results`, where `out` is the run's own folder unless it is given.
    """

    def __init__(self, path: Path, out: Path | None = None) -> None:
        self.path = path
        self.results, self.partial = (out or path) / "results", path / "partial"
        self.manifest = Manifest.read(path)
        self.study = self.manifest.study
        self.streams = self.study.streams()
        if (copy := path / "study.yaml").is_file():
            stored = portable(validate(Study, read_yaml(copy), copy))
            if edited := portable(self.study).differences(stored):
                raise TwinsError(
                    f"{copy} was edited after the run began ({'; '.join(edited)}); undo the edit"
                )

    @classmethod
    def create(cls, path: Path, manifest: Manifest) -> "RunFolder":
        """Write a run's manifest and study, unless they are there. Call it inside `locked`."""
        if not (path / "manifest.json").exists() or Manifest.read(path) != manifest:
            write_whole(path / "manifest.json", manifest.text())
        folder = cls(path)
        write_whole(path / "study.yaml", study_text(folder.study))
        return folder

    def counterpart(self) -> "RunFolder | None":
        """Its simulated counterpart, if it has one. Raises `TwinsError` if another run is there."""
        if not ((path := self.path / COUNTERPART) / "manifest.json").exists():
            return None
        ours, theirs = self.manifest, (other := RunFolder(path)).manifest
        mended = ours.robot_parts_sha256 == theirs.robot_parts_sha256
        if (
            theirs.rig != "simulation"
            or portable(counterpart_study(self.study)).differences(portable(other.study))
            or not (mended or same_robot(ours.robot_sha256, theirs.robot_sha256))
            or (self.study.format > 1 and ours.agents_sha256 != theirs.agents_sha256)
        ):
            raise TwinsError(
                f"{path} holds a run of another study, robot or agent; move it away, and run "
                "`twins analyze --simulate` again"
            )
        return other

    def note_look(self, finished: int) -> None:
        """Remember that the results of so many anchors were seen.

        It becomes an interim look only when a further anchor is recorded. A finished run that is
        analysed while a bag is away has had none.
        """
        (looks := self.path / "interim").mkdir(exist_ok=True)
        (looks / f"{finished}.seen").touch()
        if len(self.finished()) > finished:
            self._confirm_looks()

    def _confirm_looks(self) -> None:
        for seen in self.path.glob("interim/[0-9]*.seen"):
            with suppress(FileNotFoundError):  # the analysis has just done it
                seen.replace(seen.with_suffix(".look"))

    def inherit_looks(self, source: "RunFolder") -> None:
        """Keep on record the interim looks at the run of which this one is a copy."""
        for finished in source.interim_looks():
            (looks := self.path / "interim").mkdir(exist_ok=True)
            (looks / f"{finished}.look").touch()

    def interim_looks(self) -> list[int]:
        """How many anchors were finished at each."""
        return sorted(int(look.stem) for look in self.path.glob("interim/[0-9]*.look"))

    @property
    def how_to_resume(self) -> str:
        """A phrase for an error message."""
        if self.manifest.additions:
            return "resume the extension with the same `twins extend` command"
        if self.manifest.rig != "simulation":
            return f"resume the run by launching {self.manifest.rig}.launch.py as before"
        command = ["twins", "run", str(self.path / "study.yaml"), "--out", str(self.path)]
        return f"resume the run with `{shlex.join(command)}`"

    def bag(self, assignment: Assignment, stream: Stream) -> Path:
        """Where a finished anchor keeps one stream."""
        return self.path / "bags" / bag_name(assignment, stream)

    def spare_bag(self, assignment: Assignment) -> Path:
        """Where a finished anchor keeps its early and spare trials, if it has any."""
        return self.path / SPARE / assignment.anchor

    def read(
        self, assignment: Assignment, stream: Stream, losses: list[Loss] | None = None
    ) -> StreamLog:
        """One stream of a finished anchor, as `read_stream` gives it, if it is the right one."""
        log = read_stream(bag := self.bag(assignment, stream), losses)
        found = log.truth.seed, log.truth.anchor, log.condition
        if found != (self.study.seed, assignment.anchor, stream.condition.name):
            raise TwinsError(
                "{} holds seed {}, anchor {}, condition {}. ".format(bag, *found)
                + f"Move it away and {self.how_to_resume}"
            )
        return log

    def is_finished(self, assignment: Assignment) -> bool:
        """Whether the anchor has all its bags."""
        return all(self.bag(assignment, stream).is_dir() for stream in self.streams)

    def finished(self) -> list[Assignment]:
        """The anchors that have all their bags."""
        return [a for a in self.manifest.assignments if self.is_finished(a)]

    def unfinished(self) -> list[Assignment]:
        """The anchors that are still to be recorded."""
        return [a for a in self.manifest.assignments if not self.is_finished(a)]

    def recording(self, assignment: Assignment) -> Path:
        """Where the graph records an anchor, with any bags that an interrupted commit had moved."""
        (folder := self.partial / assignment.anchor).mkdir(parents=True, exist_ok=True)
        for bag in (self.bag(assignment, stream) for stream in self.streams):
            if bag.exists() and not (folder / bag.name).exists():
                bag.rename(folder / bag.name)
        if (spare := self.spare_bag(assignment)).exists() and not (folder / SPARE).exists():
            spare.rename(folder / SPARE)
        return folder

    def commit(self, assignment: Assignment, recorded: Path) -> None:
        """Move an anchor's bags into place. They replace any that an interrupted commit left."""
        (self.path / "bags").mkdir(exist_ok=True)
        bags = [self.bag(assignment, stream) for stream in self.streams]
        for bag in filter(Path.exists, bags):
            shutil.rmtree(bag)
        if (recorded / SPARE).exists():
            shutil.rmtree(spare := self.spare_bag(assignment), ignore_errors=True)
            spare.parent.mkdir(exist_ok=True)
            (recorded / SPARE).rename(spare)
        for bag in bags:
            (recorded / bag.name).rename(bag)
        self._confirm_looks()
        shutil.rmtree(recorded)
        with suppress(OSError):  # other anchors are still being recorded
            self.partial.rmdir()


def require_run_or_empty(path: Path, marker: str = "manifest.json") -> None:
    """Raise `TwinsError` if `path` has other people's files, and no `marker` of ours."""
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
