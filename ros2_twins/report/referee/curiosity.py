"""Is the gain from choosing only curiosity or coverage? (§5.3, §7.2)"""

from collections.abc import Iterable
from dataclasses import replace

from ros2_twins.protocol.rivals import RIVALS
from ros2_twins.report.referee.evidence import ENDPOINTS, Answer, Evidence, Gap, too_few
from ros2_twins.report.wording import listed

MOST_UNMATCHED = 0.9
"""Where more of E's units than this have no match in A, the weighting says nothing."""
_CURIOUS = {"novelty", "prediction_error"}
_WHOLLY, _MAYBE_ALL, _PARTLY = "It is coverage", "At least partly coverage", "Partly coverage"
_NOT_ALONE = "Not coverage alone"
_WORST_FIRST = (_WHOLLY, "It may be", _MAYBE_ALL, _PARTLY, "Not settled", _NOT_ALONE, "No")


def answer(evidence: Evidence) -> Answer:
    """If A gains on both endpoints, the answer that is less kind to it comes first."""
    gaps = {measure: evidence.gap("policies", measure, "A", "E") for measure in ENDPOINTS}
    doubt = evidence.too_many_failed(evidence.own_evaluation, ["A", "E", *RIVALS])
    if doubt := doubt or too_few(gaps["y_f"]):
        return doubt
    answers = [_of(evidence, measure) for measure, gap in gaps.items() if gap.sign > 0]
    if gaps["y_r"].n_anchors and (few := too_few(gaps["y_r"], "changed worlds to judge Y_R")):
        answers.append(few)
    answers.sort(key=lambda found: _WORST_FIRST.index(found.verdict))
    answers = answers or [_without_a_lead(evidence, gaps)]
    first, *others = answers
    more = [*first.more, *(text for o in others for text in (o.sentence, *o.more))]
    return evidence.in_own_evaluation(replace(first, more=(*more, _residuals(evidence))))


def _without_a_lead(evidence: Evidence, gaps: dict[str, Gap]) -> Answer:
    measured = {ENDPOINTS[measure]: gap for measure, gap in gaps.items() if gap.n_anchors}
    sizes = listed(f"{gap} on {endpoint}" for endpoint, gap in measured.items())
    if all(gap.at_most(evidence.margin) for gap in measured.values()):
        return Answer("Nothing to explain", f"A leads E by at most {evidence.margin:g}, at {sizes}")
    more = (f"{_weighting(evidence)[1]}.",) if gaps["y_r"].n_anchors and _weights(evidence) else ()
    return Answer("Not settled", f"A may or may not lead E, at {sizes}", more)


def _of(evidence: Evidence, measure: str) -> Answer:
    """A "No" must rule out both: curiosity by a rival, and coverage by weighting or by a rival."""
    on = f"on {ENDPOINTS[measure]}"
    leads = {r: evidence.gap("policies", measure, "A", r) for r in RIVALS if r != "oracle"}
    leads = {rival: gap for rival, gap in leads.items() if gap.n_anchors}
    unbeaten = [rival for rival, gap in leads.items() if gap.sign <= 0]
    gaining = [r for r in unbeaten if evidence.gap("policies", measure, r, "E").sign > 0]
    weighted = measure == "y_r" and _weights(evidence)
    covered, weighting = _weighting(evidence) if weighted else ("", "")
    more = (f"{weighting}.",) if weighting else ()
    if gaining:
        rivals = f"choosing by {_names(gaining)} also beats E {on}"
        return Answer("It may be", f"{rivals}, and A is not shown to do better", more)
    if unbeaten:
        rivals = f"{on}, A is not shown to beat choosing by {_names(unbeaten, 'or')}"
    elif _CURIOUS.isdisjoint(leads):
        rivals = f"{on}, A met no curious rival, which takes `prediction_error` as a control"
    else:
        rivals = f"{on}, A beats choosing by {_names(leads)}"
        if covered == _NOT_ALONE or (not weighted and "coverage" in leads):
            return Answer("No", rivals, more)
        if not covered:
            lack = "" if weighting else ", which takes `coverage` as a control"
            return Answer("Not settled", f"{rivals}, but coverage is not ruled out{lack}", more)
    if covered:
        return Answer(covered, f"{weighting}; {rivals}")
    return Answer("Not settled", rivals, more)


def _weights(evidence: Evidence) -> bool:
    """Under `development` both twins choose during revision, so only a rival can show coverage."""
    return evidence.own_evaluation == "sustained"


def _weighting(evidence: Evidence) -> tuple[str, str]:
    """What equal coverage shows, if anything, and the figures in words."""
    raw, weighted, explained = (
        evidence.gap("coverage", measure, "A", "E")
        for measure in ("unweighted", "weighted", "explained")
    )
    unmatched = evidence.own("coverage").query("condition == 'E'").unmatched.mean()
    if too_few(weighted) or unmatched > MOST_UNMATCHED:
        return "", "A and E share too little coverage to be compared at equal coverage"
    text = (
        f"A's lead on the changed commands is {raw}, and {weighted} where both have tried them "
        f"equally often, which is {1 - unmatched:.0%} of E's answers"
    )
    if weighted.sign > 0:
        return _PARTLY if explained.sign > 0 else _NOT_ALONE, text
    if raw.sign > 0 and weighted.at_most(evidence.margin):
        return _WHOLLY, text
    return _MAYBE_ALL * (explained.sign > 0), text


def _residuals(evidence: Evidence) -> str:
    gap = evidence.gap("predictors", "y_f", "E", "residuals")
    return (
        f"On E's trials, plain residuals with no learner reach a Y_F of {gap.control_score:.2f}, "
        f"and E {gap.treated_score:.2f}: a difference of {gap}."
    )


def _names(rivals: Iterable[str], last: str = "and") -> str:
    words = {"random": "chance", "coverage": "even coverage"}
    return listed((words.get(rival, rival.replace("_", " ")) for rival in rivals), last)
