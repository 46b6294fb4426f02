"""Writing a file so that it is either whole or untouched."""

import os
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    scratch = path.with_name(f".{path.name}.part")
    try:
        with scratch.open("w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
