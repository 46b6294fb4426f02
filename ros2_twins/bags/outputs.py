"""Writing what is made from a bag: whole or not at all, and never over anything else."""

import filecmp
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ros2_twins.bags.metadata import METADATA
from ros2_twins.bags.storage import BagError


@dataclass(frozen=True)
class Exported:
    count: int
    """Of rows or frames."""
    clock: str
    cautions: list[str]


@contextmanager
def staged(bag: Path, out: Path) -> Iterator[Path]:
    """Yield a path with the name of `out`. What is made there, and beside it, moves into place."""
    source = (bag.parent if bag.name == METADATA else bag).resolve()
    if out.resolve().is_relative_to(source):
        raise BagError(f"--out must lie outside {bag}, which is never modified")
    out = out.resolve()
    if source.is_relative_to(out):
        raise BagError(f"{out} holds the bag itself; give --out a new name")
    # No folder is made until there is something to put in it.
    near = next(folder for folder in out.parents if folder.exists())
    if not near.is_dir():
        raise BagError(f"{near} is a file, so --out cannot lie inside it")
    with TemporaryDirectory(prefix=".twins-", dir=near) as scratch:
        yield Path(scratch) / out.name
        moves = {made: out.with_name(made.name) for made in Path(scratch).iterdir()}
        for made, target in list(moves.items()):
            if made.is_dir() and target.is_dir() and not any(target.iterdir()):
                continue
            if target.exists():
                if not _same(made, target):
                    raise BagError(
                        f"{target} already holds something else; choose another --out, or delete it"
                    )
                del moves[made]
        out.parent.mkdir(parents=True, exist_ok=True)
        for made, target in moves.items():
            if target.is_dir():  # it may be the folder that a shell stands in
                for file in list(made.iterdir()):
                    file.rename(target / file.name)
            else:
                made.rename(target)


def _same(made: Path, target: Path) -> bool:
    if made.is_dir():
        names = sorted(path.name for path in made.iterdir())
        return (
            target.is_dir()
            and names == sorted(path.name for path in target.iterdir())
            and all(_same(made / name, target / name) for name in names)
        )
    return filecmp.cmp(made, target, shallow=False)
