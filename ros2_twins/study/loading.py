"""Reading a study from a file, a shipped name or a dict, and writing it back as text."""

import os
from collections.abc import Mapping
from io import StringIO
from pathlib import Path
from typing import Any, TypeAlias

from ruamel.yaml import YAML

from ros2_twins import shipped
from ros2_twins.agents.registry import reference
from ros2_twins.errors import TwinsError
from ros2_twins.settings import read_yaml, validate
from ros2_twins.study.file import FORMAT, Study, family_name
from ros2_twins.worlds.families import family_of


def study_text(study: Study, folder: Path | None = None) -> str:
    """The study as YAML. For a file in `folder`, paths start there, so that it can be moved."""
    data, text = study.model_dump(mode="json"), StringIO()
    for key in ("agent_folder", "robot"):
        if folder and Path(data[key]).is_absolute():
            data[key] = os.path.relpath(data[key], folder.resolve())
    YAML().dump(data, text)
    return text.getvalue()


StudySource: TypeAlias = str | Path | Mapping[str, Any]


def study_path(name_or_path: str | Path) -> Path:
    """The file of a study, given its path or a shipped name."""
    return shipped.find_config(name_or_path, "study", "studies")


def load_study(
    source: StudySource,
    *,
    anchors: int | None = None,
    seed: int | None = None,
    robot: str | None = None,
    planned_earlier: bool = False,
) -> Study:
    """Read a study file, a shipped study, or a dict with a file's keys.

    Paths start at the file's folder, or for a dict at the current one. The other arguments override
    the study's values. A file of format 1 gets today's defaults, unless it was `planned_earlier`:
    that is, it belongs to a run or a lock of version 0.1. Raises `TwinsError`.
    """
    if isinstance(source, Mapping):
        where, folder, keys = "the study", Path.cwd(), dict(source)
    else:
        path = study_path(source)
        where, folder, keys = str(path), path.parent, read_yaml(path)
    key = next((key for key in keys if str(key).strip().lower() == "format"), "format")
    if str(keys.get(key, 1)).strip() in ("1", "1.0"):
        keys[key] = 1 if planned_earlier else FORMAT
    for key, typed in keys.items():
        if str(key).strip().lower() == "inventory" and isinstance(typed, str | Path):
            beside = folder / Path(typed).expanduser()
            keys[key] = beside if beside.is_file() else typed
    study = validate(Study, keys, where)
    changes: dict[str, Any] = {"anchors": anchors, "seed": seed}
    profile = Path(robot) if robot else folder / study.robot
    changes["robot"] = str(profile.resolve()) if profile.is_file() else robot
    try:
        for entry in study.own_agents:
            reference(entry.use)
    except TwinsError as error:
        raise TwinsError(f"{where}: agents: {error}") from None
    if study.own_agents or study.own_families:
        changes["agent_folder"] = str((folder / Path(study.agent_folder).expanduser()).resolve())
    given = {key: value for key, value in changes.items() if value is not None}
    study = validate(Study, study.model_dump() | given, "the command line")
    study.find_families()
    return study


def load_for_family(source: StudySource, family: str | None) -> Study:
    """A study with only that family, or else only its first. Raises `TwinsError`."""
    study = load_study(source)
    try:
        name = study.families[0] if family is None else family_name(family)
    except ValueError as error:
        raise TwinsError(str(error)) from None
    start = Path.cwd() if isinstance(source, Mapping) else study_path(source).parent
    folder = str((start / Path(study.agent_folder).expanduser()).resolve())
    inventory = None if family_of(name).hardship else study.inventory
    changes = {"families": (name,), "agent_folder": folder, "inventory": inventory}
    (study := study.model_copy(update=changes)).find_families()
    return study
