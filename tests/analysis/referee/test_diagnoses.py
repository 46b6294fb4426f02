from dataclasses import replace

import numpy as np
import pytest

from ros2_twins.analysis.referee.residuals import residual_rows
from ros2_twins.analysis.twin_rows import fault_rows
from ros2_twins.protocol.events import Cue, Ending, Output
from ros2_twins.protocol.schedule import diagnostic_menu
from ros2_twins.recording.stream_log import TwinLog
from ros2_twins.trial import Record, Site


@pytest.fixture(scope="module")
def prescribed(scored):
    return scored(only=["E"])["development", "E"]


def with_episodes(log, value, repeats=1):
    """Every block tries the whole menu. `value(episode, reading)` is added to a reading of 5."""
    facts, look, rng = log.facts, log.trials[0].look, np.random.default_rng(0)
    events = []
    for episode in (None, *range(len(log.truth.episodes))):
        events.append(Cue("warm_up") if episode is None else Cue("episode", episode))
        for command in diagnostic_menu(facts, 0) * (4 if episode is None else repeats):
            shifts = [value(episode, (command.skill, c.name)) for c in facts.channels]
            events += [
                look,
                command,
                Record(command.station, tuple(rng.normal(5, 0.1, 3) + shifts)),
            ]
    events.append(Cue("revision"))
    return replace(log, events=events, truth=replace(log.truth, change_slot=0, checkpoints=(0,)))


def test_residuals_name_the_site_of_every_link_that_breaks(prescribed, facts):
    links = facts.wiring
    log = prescribed.log
    log = replace(log, truth=replace(log.truth, episodes=log.truth.episodes[:1] * len(links)))

    def broken(episode, reading):
        link = links[episode or 0]
        return 2.0 * (episode is not None and reading in (link.direct or link.indirect))

    named = [row["predicted_site"] for row in residual_rows(with_episodes(log, broken))]
    assert np.mean([site == link.site for site, link in zip(named, links, strict=True)]) == 1


def test_the_log_score_and_the_cost_follow_the_posterior(prescribed):
    log, twin = with_episodes(prescribed.log, lambda *_: 0), TwinLog(ending=Ending())
    twin.answers = {0: prescribed.answers[0]}
    right_from = [0, 2, 4, 8, 9]  # the menu costs 2, 2, 2, then 1 six times
    for i, episode in enumerate(log.truth.episodes):
        true = np.eye(5)[list(Site).index(episode.fault.site)]
        for trial in range(9):
            right = trial >= right_from[i] or (trial == 0 and i == 1)
            twin.report(Output("sites", i, 0.1 + 0.5 * true if right else np.roll(true, 1)))
    rows = [row for _, row in fault_rows(replace(prescribed, log=log, reports=twin))]
    assert [row["cost"] for row in rows] == [2, 6, 8, 12, 12]
    assert [row["log_score"] for row in rows] == pytest.approx(np.log([0.6] * 4 + [1e-3]))
