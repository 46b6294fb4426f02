"""A run's folder: the resolved study, the manifest, the bags and the results."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ros2_twins.errors import TwinsError
from ros2_twins.files import write_whole
from ros2_twins.protocol.conditions import Stream
from ros2_twins.protocol.truth import Assignment
from ros2_twins.settings import read_yaml, validate
from ros2_twins.study.file import Study, study_text
from ros2_twins.study.manifest import Manifest
from ros2_twins.study.registration import portable

_LOCK = ".lock"


def bag_name(assignment: Assignment, stream: Stream) -> str:
    return f"{assignment.anchor}_{stream.name}"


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

    def note_look(self, finished: int) -> None:
        """Remember that the results of so many anchors were seen.

        It becomes an interim look only when a further anchor is recorded. A finished run that is
        analysed while a bag is away has had none.
        """
        (looks := self.path / "interim").mkdir(exist_ok=True)
        (looks / f"{finished}.seen").touch()
        if len(self.manifest.assignments) - len(self.unfinished()) > finished:
            self._confirm_looks()

    def _confirm_looks(self) -> None:
        for seen in self.path.glob("interim/[0-9]*.seen"):
            with suppress(FileNotFoundError):  # the analysis has just done it
                seen.replace(seen.with_suffix(".look"))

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
        self._confirm_looks()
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
