"""A replication's folder: what was asked for, and the checkpoints from which training resumes."""

import json
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import asdict
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from ros2_twins.errors import TwinsError
from ros2_twins.files import write_whole
from ros2_twins.keys import Keys
from ros2_twins.replication.perspective.agent import Agents, Variant
from ros2_twins.replication.perspective.sizes import Size
from ros2_twins.replication.perspective.training import (
    EPISODE_STEPS,
    Trainer,
    load_weights,
    new_agents,
    weights_of,
)

FORMAT = 1
SETTINGS = "perspective.json"
_SAVE_EVERY = 5


class Store:
    def __init__(self, path: Path, seed: int, size: Size) -> None:
        """Begin a replication in `path`, or open this very one."""
        self.path, self._size = path, size
        settings, file = {"format": FORMAT, "seed": seed, **asdict(size)}, path / SETTINGS
        if not file.exists():
            write_whole(file, json.dumps(settings, indent=1) + "\n")
        try:
            found = dict(json.loads(file.read_bytes()))
        except (ValueError, TypeError):
            raise TwinsError(f"{file} is damaged; restore it, or choose another --out") from None
        if changed := [
            f"{k} is {found.get(k)}, not {v}" for k, v in settings.items() if found.get(k) != v
        ]:
            raise TwinsError(
                f"{path} holds a different replication ({'; '.join(changed)}); choose another --out"
            )
        (path / "checkpoints").mkdir(exist_ok=True)

    def episodes_done(self, cohort: str) -> int:
        latest = self._file(cohort, "latest")
        return int(_load(latest)["episodes"]) if latest.exists() else 0

    def train(
        self, cohort: str, seeds: Sequence[Keys], variant: Variant, advance: Callable[[], None]
    ) -> Agents:
        """Carry on from the latest checkpoint. `advance` is called after each episode."""
        total, stages = self._size.training_episodes, self._size.stages
        trainer = Trainer(new_agents(seeds, variant), seeds, total * EPISODE_STEPS // 4)
        if (latest := self._file(cohort, "latest")).exists():
            trainer.restore(_load(latest))
        while trainer.episodes < total:
            trainer.episode()
            if trainer.episodes in stages:
                _save(self._file(cohort, trainer.episodes), weights_of(trainer.agents))
            if trainer.episodes % _SAVE_EVERY == 0 or trainer.episodes == total:
                _save(latest, trainer.arrays())
            advance()
        return trainer.agents

    def at_stage(self, cohort: str, seeds: Sequence[Keys], episodes: int) -> Agents:
        agents = new_agents(seeds, Variant())
        if episodes:
            load_weights(agents, _load(self._file(cohort, episodes)))
        return agents

    def _file(self, cohort: str, stage: int | str) -> Path:
        return self.path / "checkpoints" / f"{cohort}-{stage}.npz"


def _save(path: Path, arrays: dict[str, Any]) -> None:
    np.savez(archive := BytesIO(), format=FORMAT, **arrays)
    write_whole(path, archive.getvalue())


def _load(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file, np.load(file) as archive:
            arrays = dict(archive)
        if arrays["format"] > FORMAT:
            raise TwinsError(f"{path} has a newer format than {FORMAT}; upgrade ros2_twins")
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError, FileNotFoundError) as error:
        raise TwinsError(
            f"{path} is missing or damaged ({error}); delete {path.parent} to train afresh"
        ) from None
    return arrays
