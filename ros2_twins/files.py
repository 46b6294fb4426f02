"""Writing files safely: whole or untouched, and with no text that a spreadsheet runs."""

import os
import re
from pathlib import Path

# A spreadsheet runs a cell that starts like this. Quotes already in front are matched too, so
# that adding one on writing and taking one off on reading gives back any text.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")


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


def neutralise(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def restore(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
