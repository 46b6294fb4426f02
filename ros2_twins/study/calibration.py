"""Oracles for a real table, measured once a cartridge and used by every anchor."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ros2_twins.errors import TwinsError
from ros2_twins.files import write_whole
from ros2_twins.keys import Keys
from ros2_twins.protocol.runner import Runner
from ros2_twins.robot.profile import STATIONS, Profile
from ros2_twins.sim.force_sensor import mass_beyond_kg
from ros2_twins.study.file import Study
from ros2_twins.study.manifest import RigKind, robot_digest, same_robot
from ros2_twins.trial import Command, Floats, Look, Record
from ros2_twins.worlds.families import family_of
from ros2_twins.worlds.loads import GRAVITY_M_S2
from ros2_twins.worlds.setting import Cartridge, Setting

_MAX_BYTES = 200_000_000
_BADGES = Look(tuple(range(STATIONS)), (0,) * STATIONS)


@dataclass(frozen=True)
class Subject:
    """What one oracle is of. A probe has no cartridge and no stroke."""

    cartridge: Cartridge | None
    skill: str
    stroke_mm: float | None


_WEIGH, _LEAST_WEIGHINGS = Subject(None, "weigh", None), 5
_MEND_WEIGHING = "check `wrench_includes_tool`, `table.pad_kg` and the force's unit"


@dataclass
class Entry:
    """The records of one subject."""

    subject: Subject
    records: list[tuple[float, ...]] = field(default_factory=list)


@dataclass
class Calibration:
    """The content of a calibration's file."""

    format: Literal[1]
    rig: RigKind
    robot_sha256: str
    entries: list[Entry]

    def records(self, subject: Subject) -> list[tuple[float, ...]]:
        """The subject's own list of records, or an empty one."""
        return next((entry.records for entry in self.entries if entry.subject == subject), [])

    def frequencies(self, study: Study, setting: Setting) -> Floats:
        """How often each command's records fell in each bin (commands, channels, bins)."""
        facts, tables = study.facts(), []
        for command in facts.commands:
            records = self.records(_subject(study, setting, command))
            bins = [facts.bins_of(Record(command.station, values)) for values in records]
            tables.append(np.eye(facts.bins)[bins].mean(axis=0))
        return np.array(tables)

    def digest(self) -> str:
        """The SHA-256 by which a run remembers it."""
        return hashlib.sha256(_FILE.dump_json(self)).hexdigest()


_FILE = TypeAdapter(Calibration)


def calibrate(
    runner: Runner,
    study: Study,
    profile: Profile,
    kind: RigKind,
    path: Path,
    say: Callable[[str], None],
) -> None:
    """Measure what the file at `path` still lacks. It is saved after every round of commands.

    `kind` is what the runner's rig is, and `say` is told of each round.
    """
    calibration = Calibration(1, kind, robot_digest(profile), [])
    if path.exists():
        calibration = _read(path, profile, kind)
        if problem := _misweighed(calibration, profile):
            say(f"In {path}, {problem}. It is measured again.")
            calibration.records(_WEIGH).clear()
    write_whole(path, _FILE.dump_json(calibration).decode())
    commands, draws, loads = study.facts().commands, study.oracle_draws, _loads(study)
    for load, setting in enumerate(loads):
        # A cartridge that fills up the last load twice is measured at its first station.
        menu = {_subject(study, setting, c): c for c in reversed(commands)}
        held = Counter({subject: len(calibration.records(subject)) for subject in menu})
        calibration.entries += [
            Entry(s) for s in menu if not any(e.subject == s for e in calibration.entries)
        ]
        runner.arrange(setting)
        for draw in range(min(held.values()), draws):
            say(f"Load {load + 1} of {len(loads)}, round {draw + 1} of {draws}")
            order = Keys(study.seed, "calibration").rng("order", load, draw).permutation(len(menu))
            slots = count((load * draws + draw) * len(commands))
            for (subject, command), slot in zip(
                (list(menu.items())[i] for i in order), slots, strict=False
            ):
                if held[subject] <= draw:
                    runner.look(slot)
                    calibration.records(subject).append(runner.execute(slot, command).record.values)
            write_whole(path, _FILE.dump_json(calibration).decode())
            if problem := _misweighed(calibration, profile):
                raise TwinsError(f"{problem}; {_MEND_WEIGHING}")
    say(f"The calibration is in {path}")


def load_calibration(
    path: str, study: Study, profile: Profile, kind: RigKind
) -> Calibration | None:
    """A calibration that covers the study. Only a simulated table can do without one."""
    harder = [name for name in study.families if family_of(name).hardship]
    if harder and (path or kind != "simulation"):
        raise TwinsError(
            f"{harder[0]} can only be simulated, with `twins run` or sim.launch.py and with no "
            "calibration; take the hardships out of families"
        )
    how = "`twins calibrate oracles` with this study and robot"
    if not path:
        if kind == "hardware":
            raise TwinsError(
                f"a robot needs measured oracles: run {how}, then give calibration:=FILE"
            )
        return None
    calibration = _read(Path(path), profile, kind)
    if "weigh" in study.probes and (problem := _misweighed(calibration, profile)):
        raise TwinsError(f"in {path}, {problem}; {_MEND_WEIGHING}, and run {how} again")
    for setting in _loads(study):
        for command in study.facts().commands:
            subject = _subject(study, setting, command)
            if (found := len(calibration.records(subject))) < study.oracle_draws:
                raise TwinsError(
                    f"{path} has {found} of {study.oracle_draws} records of {subject}; finish it "
                    f"by running {how}"
                )
    return calibration


def calibration_size(study: Study) -> tuple[int, int]:
    """How many times the table is loaded, and how many trials are made."""
    loads, commands = _loads(study), study.facts().commands
    subjects = {_subject(study, setting, command) for setting in loads for command in commands}
    return len(loads), len(subjects) * study.oracle_draws


def _read(path: Path, profile: Profile, kind: RigKind) -> Calibration:
    if path.stat().st_size > _MAX_BYTES:
        raise TwinsError(f"{path} is over {_MAX_BYTES // 10**6} MB, too large for a calibration")
    try:
        calibration = _FILE.validate_json(path.read_bytes())
    except ValidationError as error:
        cause = "{loc}: {msg}".format(**error.errors()[0])
        raise TwinsError(f"{path} is not a calibration of format 1 ({cause})") from None
    # Version 0.1 took every arm to be stiff, so its records of a soft one mean something else.
    stored, present = calibration.robot_sha256, robot_digest(profile)
    if stored != present and (profile.stiffness_n_m_rad or not same_robot(stored, present)):
        raise TwinsError(
            f"{path} was measured with another robot profile; calibrate into a new file"
        )
    if (calibration.rig == "hardware") != (kind == "hardware"):
        raise TwinsError(f"{path} was measured in {calibration.rig}, and cannot serve in {kind}")
    return calibration


def _misweighed(calibration: Calibration, profile: Profile) -> str:
    """A driver that hides the tool's weight gives steady records, which mean nothing."""
    if len(records := calibration.records(_WEIGH)) < _LEAST_WEIGHINGS:
        return ""
    mass_kg = profile.table.pad_kg or mass_beyond_kg(profile.urdf_path, profile.sensor_link)
    read_n, true_n = np.median([record[0] for record in records]), GRAVITY_M_S2 * mass_kg
    if abs(read_n - true_n) <= 0.25 * true_n + 0.6:
        return ""
    weighed = "pad" if profile.table.pad_kg else "stylus"
    return f"`weigh` reads {read_n:.1f} N, and the {weighed} weighs {true_n:.1f} N"


def _loads(study: Study) -> list[Setting]:
    """The study's cartridges, six at a time."""
    cartridges = list(dict.fromkeys(c for f in study.families for c in family_of(f).cartridges))
    cartridges += cartridges[-1:] * (-len(cartridges) % STATIONS)
    starts = range(0, len(cartridges), STATIONS)
    return [Setting(_BADGES, tuple(cartridges[i : i + STATIONS])) for i in starts]


def _subject(study: Study, setting: Setting, command: Command) -> Subject:
    if command.station is None:
        return Subject(None, command.skill, None)
    stroke_mm = study.levels[command.level].stroke_mm
    return Subject(setting.cartridges[command.station], command.skill, stroke_mm)
