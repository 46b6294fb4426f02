"""How often a calibration's verdict faults a healthy table, and what difference it catches.

    python benchmarks/table_verdict.py FOLDER [--tables N] [--planted N]

Each case is simulated a few times into FOLDER, with one plan and independent noise. A table then
takes each stroke from one of those at random. So each is a true simulated table, but they share
strokes, and a rate is less sure than their number suggests.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from ros2_twins.keys import Keys
from ros2_twins.robot.perception import CHANNELS
from ros2_twins.robot.profile import STATIONS, load_profile
from ros2_twins.study.anchor import simulator_for
from ros2_twins.study.calibration.measure import calibrate
from ros2_twins.study.calibration.records import Calibration, Entry
from ros2_twins.study.calibration.verdict import judge
from ros2_twins.study.file import Study
from ros2_twins.study.loading import load_study

PLANTED = {
    ("push", 0): (0.3, 0.5, 0.7, 0.9),
    ("lift", 0): (0.5, 0.7, 0.9, 1.1),
    ("press", 0): (0.5, 0.7, 0.9, 1.1),
    ("press", 2): (0.9, 1.3, 1.7, 2.0),
}


def simulated(study: Study, times: int, stem: Path) -> list[Calibration]:
    profile = load_profile(study.robot)
    return [
        calibrate(
            simulator_for(study, profile).runner(Keys(i, stem.name), study.disturbances),
            study,
            profile,
            "simulation",
            stem.with_name(f"{stem.name}-{i}.json"),
            lambda done, total, text: None,
        )
        for i in range(times)
    ]


def mixed(sources: list[Calibration], rng: np.random.Generator) -> Calibration:
    entries = []
    for same in zip(*(source.entries for source in sources), strict=True):
        picks = rng.integers(len(same), size=len(same[0].strokes))
        entries.append(replace(same[0], strokes=[same[k].strokes[i] for i, k in enumerate(picks)]))
    return replace(sources[0], entries=entries)


def shift(entry: Entry, channel: int, size: float) -> None:
    offset = size * np.eye(len(CHANNELS))[channel]
    entry.strokes = [replace(s, values=tuple(s.values + offset)) for s in entry.strokes]


def false_alarms(
    name: str, sources: list[Calibration], tables: int, rng: np.random.Generator, refit_n: float = 0
) -> None:
    failed, raised = 0, Counter()
    for _ in range(tables):
        table = mixed(sources, rng)
        for entry in table.entries:
            shift(entry, 0, rng.normal(0, refit_n) if entry.cartridge else 0)
        verdict = judge(table)
        failed += bool(verdict.failures)
        raised.update({f"{f.level} {f.check}" for f in verdict.findings if f.level != "ok"})
    print(f"{name}: {failed} of {tables} failed; {dict(raised)}", flush=True)


def caught(name: str, sources: list[Calibration], tables: int, rng: np.random.Generator) -> None:
    for (skill, channel), sizes in PLANTED.items():
        cells = []
        for size in sizes:
            levels = Counter()
            for _ in range(tables):
                table, station = mixed(sources, rng), int(rng.integers(STATIONS))
                signed = size * rng.choice((-1, 1))
                for entry in table.entries:
                    if (entry.station, entry.subject.skill) == (station, skill):
                        shift(entry, channel, signed)
                found = [f for f in judge(table).findings if f.check in ("stations", "refits")]
                own = {f.level for f in found if f"--station {station}" in f.text}
                other = [
                    f for f in found if f.level == "FAIL" and f"--station {station}" not in f.text
                ]
                levels.update(named=bool(own), failed="FAIL" in own, wrong=bool(other))
            cells.append(f"{size}: {levels['named']}/{levels['failed']}/{levels['wrong']}")
        what = f"{name}, {skill} {CHANNELS[channel].name}, named/failed/another failed of {tables}"
        print(what, *cells, sep="   ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--planted", type=int, default=20)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    options.folder.mkdir(exist_ok=True)
    stage4, disturbances = load_study("stage4"), load_study("disturbed").disturbances
    for name, study, times in (
        ("stage4", stage4, 4),
        ("shakedown", load_study("shakedown"), 8),
        ("stage4-disturbed", stage4.model_copy(update={"disturbances": disturbances}), 3),
    ):
        sources = simulated(study, times, options.folder / name)
        false_alarms(name, sources, options.tables, rng)
        if name == "stage4":
            false_alarms(f"{name}, refits with an sd of 0.2 N", sources, options.tables, rng, 0.2)
        if name != "shakedown":
            caught(name, sources, options.planted, rng)


if __name__ == "__main__":
    main()
