"""Do shared and live execution give the same scores, and intervals that cover as well?

    python benchmarks/shared_trials.py [--anchors 64] [--jobs 2]

Every anchor is lived four times in PyBullet by `bayes`: shared and live, without and with the
disturbances of the shipped study `disturbed`. Each live trial gets noise of its own, as on a robot.
Studies of 40 anchors are then drawn from each pool, and set against that pool's contrast.
"""

import argparse
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, product

import numpy as np
import pandas as pd

from ros2_twins.agents.bayes import BayesAgent
from ros2_twins.analysis.estimands import endpoints_of
from ros2_twins.analysis.inference import Stratum, infer, influences, pooled_scores
from ros2_twins.analysis.scored_twins import lives, scored_twins
from ros2_twins.analysis.tallies import strata_of
from ros2_twins.analysis.twin_rows import fault_rows, revision_rows
from ros2_twins.keys import Keys
from ros2_twins.protocol.events import Ending, Issued, event_in
from ros2_twins.protocol.runner import Runner
from ros2_twins.protocol.stream_run import StreamRun
from ros2_twins.protocol.truth import Part
from ros2_twins.protocol.twin_host import NewTwin, TwinHost
from ros2_twins.protocol.yoke import Opening, Yoke
from ros2_twins.recording.stream_log import StreamLog, TwinLog
from ros2_twins.robot.profile import load_profile
from ros2_twins.study.anchor import draw_anchor, simulator_for
from ros2_twins.study.file import Study
from ros2_twins.study.loading import load_study
from ros2_twins.study.workers import use_one_thread
from ros2_twins.worlds.disturbances import UNDISTURBED

TWINS = ("A", "E", "B_E", "D")  # C_E has the distribution of E
CONTRASTS = {"tau_tag": (1, 2), "tau_select": (0, 1), "tau_couple": (1, 3)}
STUDIES, STUDY_ANCHORS = 500, 40


@dataclass
class Tape:
    """A stream's log in memory."""

    opening: Opening
    events: list = field(default_factory=list)
    executed: list = field(default_factory=list)
    twins: dict = field(default_factory=lambda: defaultdict(TwinLog))

    def add(self, slot, entry):
        self.events.append(event := event_in(entry))
        self.executed += [entry.executed] if isinstance(entry, Issued) else []
        return event

    def report(self, report):
        self.twins[report.agent, report.condition].report(report.content)

    def as_log(self):
        *events, ending = self.events
        assert ending == Ending()
        opened = (
            self.opening.condition,
            self.opening.facts,
            self.opening.truth,
            self.opening.oracles,
        )
        return StreamLog(*opened, events, self.executed, ending, dict(self.twins), {})


class NeverRepeats(Runner):
    """A runner on which no two executed trials have the same noise."""

    def __init__(self, runner):
        self.arrange, self.look, self._execute = runner.arrange, runner.look, runner.execute
        self._draws = count(10**6)

    def execute(self, slot, command, draw=None):
        return self._execute(slot, command, next(self._draws) if draw is None else draw)


def lived(study, protocol, runner):
    """The scored twins of one run through an anchor."""
    tapes = {}
    yoke = Yoke(TwinHost({"bayes": BayesAgent}), lambda o: tapes.setdefault(o.name, Tape(o)))

    def begin(stream):
        row, facts = stream.condition, protocol.facts
        twins = tuple(NewTwin("bayes", name, role, facts, 0) for name, role in row.twins.items())
        opening = Opening(
            stream.name, row.name, facts, protocol.truth_for(stream), protocol.oracles
        )
        yoke.open(replace(opening, twins=twins, takes_over=bool(row.history)))
        return StreamRun(stream.name, row, yoke)

    streams = [
        s for s in study.streams() if s.condition.part is Part.HISTORY or s.condition.name in TWINS
    ]
    protocol.run(runner, streams, begin)
    return scored_twins(lives({stream: tapes[stream.name].as_log() for stream in streams}))


def rows_of(study, assignment):
    profile, rows = load_profile(study.robot), []
    protocol, keys = draw_anchor(study, profile, assignment), Keys(study.seed, assignment.anchor)
    for disturbed, shared in product((False, True), repeat=2):
        lab = load_study("disturbed").disturbances if disturbed else UNDISTURBED
        runner = NeverRepeats(simulator_for(study, profile).runner(keys, lab))
        for twin in lived(study, replace(protocol, shared=shared), runner):
            for table, row in (*revision_rows(twin), *fault_rows(twin)):
                rows.append(row | {"table": table, "disturbed": disturbed, "shared": shared})
    return rows


def pool(rows):
    """For each endpoint, the one stratum of these rows."""
    tables = (rows[rows.table == name] for name in ("scores", "diagnoses"))
    return {e.name: strata_of(e.table, e.terms, TWINS)[0] for e in endpoints_of(*tables)}


def coverage(stratum, true, pair, rng):
    covered = 0
    for picks in rng.integers(len(stratum), size=(STUDIES, STUDY_ANCHORS)):
        study = Stratum(stratum.numerator[picks], stratum.denominator[picks])
        (found,) = infer([study], [pair], [0.95], draws=999, rng=rng)
        covered += found.low <= true <= found.high
    return covered / STUDIES


def compared(rows):
    rng = np.random.default_rng(0)
    for disturbed, own in rows.groupby("disturbed"):
        shared, live = pool(own[own.shared]), pool(own[~own.shared])
        for endpoint, (name, pair) in product(shared, CONTRASTS.items()):
            sides = shared[endpoint], live[endpoint]
            ours, theirs = (np.subtract(*pooled_scores([side])[list(pair)]) for side in sides)
            apart = np.subtract(*(influences([side], pair)[0] for side in sides))
            error = np.sqrt(apart @ apart * len(apart) / (len(apart) - 1))
            covers = (coverage(*own, pair, rng) for own in zip(sides, (ours, theirs), strict=True))
            yield disturbed, endpoint, name, ours, theirs, error, (ours - theirs) / error, *covers


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--anchors", type=int, default=64)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    use_one_thread()
    study = Study(seed=2000, anchors=arguments.anchors, oracle_draws=48)
    with ProcessPoolExecutor(arguments.jobs, initializer=use_one_thread) as workers:
        anchors = workers.map(partial(rows_of, study), study.assignments())
        rows = pd.DataFrame(row for anchor in anchors for row in anchor)
    columns = "disturbed endpoint contrast shared live error z shared_covers live_covers"
    print(pd.DataFrame(compared(rows), columns=columns.split()).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
