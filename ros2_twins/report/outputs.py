"""Writes the files of one result into a folder that the user named."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from ros2_twins.files import write_whole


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
