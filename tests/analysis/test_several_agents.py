"""A run with both tracks, from its bags to its report."""

import html
import re
import shutil
from dataclasses import replace
from unittest import mock

import pytest

from ros2_twins.analysis.estimands import estimate
from ros2_twins.analysis.results import analyse
from ros2_twins.analysis.run_estimands import audited_estimands
from ros2_twins.analysis.sizing import pilot_spreads
from ros2_twins.errors import TwinsError
from ros2_twins.report import figures
from ros2_twins.report.agent_section import shared_scores
from ros2_twins.report.publish import publish
from ros2_twins.report.terminal import print_results
from ros2_twins.study.file import Study
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.manifest import Manifest

TYPED = "<b>C_E</b> ” \\input"
SEER = {"name": "see_r", "use": "mine:Table", "observation": "raw", "deterministic": False}
SEER |= {"params": {"rate": 0.0, "curious": False, "aims": TYPED}}
SHORT = {"development_min": 23, "development_max": 23}


@pytest.fixture(scope="module")
def results(recorded):
    """The raw agent never changes an answer, so pooling it would move every figure."""
    folder = recorded({"rate": 0.9}, trials=SHORT, anchors=2, agents=["bayes", SEER])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "as_bytes", lambda *_: b"")  # Drawing is most of a report's time.
        return publish(folder, paper=True)


def text(results, name):
    return (results.folder.results / name).read_text()


def test_what_is_pooled_is_what_the_first_track_gives_without_the_other(results):
    scores, diagnoses = (t.query("agent == 'bayes'") for t in (results.scores, results.diagnoses))
    alone = estimate(scores, diagnoses, draws=99).set_index(["endpoint", "contrast"]).estimate
    assert list(results.estimands.estimate) == list(alone)
    contrasts = results.referee["contrasts"].query("question == 'history'")
    pooled, own, other = (
        list(contrasts.estimate[contrasts.agent == a]) for a in ("", "bayes", "see_r")
    )
    assert pooled == own != other
    budget = results.budget.query("block == 'revision'").set_index("observation")
    assert budget.treated_score["raw"] == 0
    assert budget.estimate["record"] == pytest.approx(alone["Y_R", "tau_select"])
    assert set(results.pooled().recovery.agent) == {"bayes"}
    row = r"acts on a prescribed[^<]*</td><td>[\d.]+</td><td>([\d.]+)<"
    area = scores.area[scores.condition == "E"].mean()
    assert re.findall(row, text(results, "report.html")) == [f"{area:.2f}"] != ["0.00"]


def test_a_plan_is_sized_on_the_tested_track(results, monkeypatch):
    monkeypatch.setattr("ros2_twins.analysis.sizing.LEAST_PILOT", 2)
    study, same = results.folder.study, results.folder.study.model_dump()
    sds = [
        [spread.sd for spread in pilot_spreads(results.folder, Study(**same | keys)).values()]
        for keys in ({}, {"agents": ["bayes"]}, {"agents": study.agents[::-1]})
    ]
    assert sds[0] == sds[1] != sds[2]
    with pytest.raises(TwinsError, match="another `observation`"):
        pilot_spreads(results.folder, Study(agents=[SEER | {"observation": "record"}]))


def test_each_agent_has_the_audit_of_its_kind(results):
    audits = results.agent_estimands.query("contrast == 'delta_exec_eq' and endpoint == 'Y_R'")
    assert list(audits.equivalent) == [True, False]
    assert "The audit of see_r fails" in text(results, "report.html")
    one_track = Study(agents=["bayes", SEER | {"observation": "record"}])
    tables = results.tables() | {"ledger": results.referee["ledger"]}
    own = ("scores", "diagnoses", "twins", "ledger")
    tables = {name: tables[name].assign(observation="record") for name in own}
    pooled = audited_estimands(one_track, ["bayes", "see_r"], tables).iloc[3]
    assert (pooled.equivalent, "for bayes: E and C_E are identical" in pooled.note) == (False, True)


def test_each_agent_comes_before_the_pool(results, capsys):
    print_results(results)
    said, page = capsys.readouterr().out, text(results, "report.html")
    assert said.index("see_r (raw)") < said.index("bayes less see_r") < said.index("tau_tag")
    assert page.index("Each agent") < page.index('"answers"') < page.index("against another")
    for shown in (" ".join(said.split()), page):
        for claim in ("across tracks", "They leave out see_r", "the worth of the label"):
            assert claim in shown


def test_settings_and_names_stay_text(results):
    page = text(results, "report.html")
    assert "<b>" not in page
    assert r'"aims": "<b>C_E</b> \u201d \\input"' in html.unescape(page)
    assert r"bayes & see\_r (raw) & $Y_R$ & $A$" in text(results, "paper/comparisons.tex")


def test_the_report_names_the_stations_that_a_stubborn_agent_misgrouped(results):
    stuck = results.scores.query("agent == 'see_r' and condition == 'E'")
    assert set(stuck.misgrouping) == {"stale"}
    for row in stuck.merge(results.anchors[["anchor", "change"]]).itertuples():
        group = {station: g for g in row.true_groups.split() for station in g.split("+")}
        wrong = row.wrongly_joined if row.change == "split" else row.wrongly_parted
        together = {group[pair[0]] == group[pair[2]] for pair in wrong.split()}
        assert (len(group), together) == (6, {row.change == "merge"})
    assert "<th>see_r</th><th>E</th><td>2 of 2</td><td>2</td>" in text(results, "report.html")
    assert (results.scores.misgrouping == "").equals(results.scores.gate)


def test_the_shared_rules_stand_beside_an_agents_own_answers(results):
    assert shared_scores(results) == []
    scores, diagnoses = results.scores, results.diagnoses
    scores = scores.assign(own_partition=scores.agent == "see_r", area=0.5, readout_gate=True)
    diagnoses = diagnoses.assign(own_diagnosis=diagnoses.agent == "bayes")
    diagnoses = diagnoses.assign(shared_site=diagnoses.true_site, predicted_site="none")
    found = shared_scores(replace(results, scores=scores, diagnoses=diagnoses))
    assert [(r["agent"], r["endpoint"], r["own"]["E"], r["shared"]["E"]) for r in found] == [
        ("bayes", "Y_F", 0, 1),
        ("see_r", "Y_R", 0, 0.5),
    ]


def test_an_interim_look_compares_agents_and_tests_nothing(results, profile, tmp_path):
    study = results.folder.study.model_copy(update={"anchors": 3})
    folder = RunFolder.create(tmp_path, Manifest.of(study, profile))
    shutil.copytree(results.folder.path / "bags", tmp_path / "bags", dirs_exist_ok=True)
    with mock.patch("ros2_twins.analysis.referee.paired.paired", return_value={}):  # for speed
        early = analyse(folder)
    decisions = ["p", "p_holm", "rejected"]
    assert results.comparisons[decisions].notna().all(axis=None)
    assert early.comparisons[decisions].isna().all(axis=None)
    assert early.comparisons.ci_low.notna().all()
    assert early.agent_estimands.equivalent.isna().all()
