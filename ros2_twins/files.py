"""Writing files safely: whole or untouched, and with no text that a spreadsheet runs."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from ros2_twins.errors import TwinsError

# A spreadsheet runs a cell that starts like this. Quotes already in front are matched too, so
# that adding one on writing and taking one off on reading gives back any text.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_LISTING = ".written"


def write_whole(path: Path, content: str | bytes) -> None:
    """Write `content`, text as UTF-8. `path` keeps what it held unless all of it is on disk."""
    scratch = path.with_name(f".{path.name}.part")
    try:
        with scratch.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def already_holds(path: Path, data: bytes, refusal: str) -> bool:
    """Whether `path` exists with `data`. With other content, raise `refusal` after its name."""
    if path.exists() and path.read_bytes() != data:
        raise TwinsError(f"{path} {refusal}")
    return path.exists()


def replace_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Put `files`, by their relative paths, in place of those that an earlier call put in `folder`.

    Any others stay. However this process ends, the folder never holds a mix of old and new: for an
    instant it is absent, and `restore_folder` then brings the old one back.
    """
    restore_folder(folder)
    folder = folder.resolve()
    new, old = _beside(folder, "new"), _beside(folder, "old")
    try:
        new.mkdir()
        if folder.is_dir():
            ours = {folder / name for name in files} | _listed_in(folder)
            shutil.copytree(
                folder,
                new,
                symlinks=True,
                ignore=lambda parent, names: [n for n in names if Path(parent, n) in ours],
                copy_function=_link,
                dirs_exist_ok=True,
            )
        for name, data in {**files, _LISTING: "\n".join(files).encode()}.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            with (new / name).open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        if folder.is_dir():
            folder.rename(old)
        new.rename(folder)
    finally:
        restore_folder(folder)


def restore_folder(folder: Path) -> None:
    """Clear up after a `replace_folder` that was cut short."""
    folder = folder.resolve()
    if (old := _beside(folder, "old")).is_dir() and not folder.exists():
        old.rename(folder)
    for spent in (old, _beside(folder, "new")):
        shutil.rmtree(spent, ignore_errors=True)


def _beside(folder: Path, state: str) -> Path:
    return folder.with_name(f".{folder.name}.{state}")


def _listed_in(folder: Path) -> set[Path]:
    return {
        listing.parent / name
        for listing in folder.rglob(_LISTING)
        for name in [*listing.read_text("utf-8").splitlines(), _LISTING]
    }


def _link(source: str, target: str) -> None:
    """A link costs no space, and keeps a file that an editor has open."""
    try:
        os.link(source, target)
    except OSError:  # the file system has no links
        shutil.copy2(source, target)


def neutralise(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def restore(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_together(folder: Path, texts: Mapping[str, str]) -> None:
    """Write each text under its name. Nothing is replaced until all of them are on disk.

    Old and new files never lie side by side. The folder itself stays where it is, unlike in
    `replace_folder`, since it may be the shell's working directory or a mount point.
    """
    (staged := folder / ".staged").mkdir(parents=True, exist_ok=True)
    try:
        for name, text in texts.items():
            write_whole(staged / name, text)
        for name in texts:
            (folder / name).unlink(missing_ok=True)
        for name in texts:
            (staged / name).rename(folder / name)
    finally:
        shutil.rmtree(staged)
