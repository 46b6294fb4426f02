"""Is the gain from choosing only curiosity or coverage? (§5.3, §7.2)"""

from collections.abc import Iterable
from dataclasses import replace

from ros2_twins.protocol.rivals import RIVALS
from ros2_twins.report.reading import listed
from ros2_twins.report.referee.evidence import ENDPOINTS, Answer, Evidence, too_few

MOST_UNMATCHED = 0.9
"""Where more of E's units than this have no match in A, the weighting says nothing."""
_CURIOUS = {"novelty", "prediction_error"}
_WHOLLY, _PARTLY, _NOT_ALONE = "It is coverage", "Partly coverage", "Not coverage alone"
_AIMED = "No, it is aimed coverage"
_WORST_FIRST = ("It may be", _WHOLLY, _PARTLY, "Not settled", _NOT_ALONE, _AIMED, "No")


def answer(evidence: Evidence) -> Answer:
    """If A gains on both endpoints, the answer that is less kind to it comes first."""
    gaps = {measure: evidence.gap("policies", measure, "A", "E") for measure in ENDPOINTS}
    if doubt := evidence.too_many_failed("main", ["A", "E", *RIVALS]) or too_few(gaps["y_f"]):
        return doubt
    answers = [_of(evidence, measure) for measure, gap in gaps.items() if gap.sign > 0]
    if gaps["y_r"].n_anchors and (few := too_few(gaps["y_r"], "changed worlds to judge Y_R")):
        answers.append(few)
    answers.sort(key=lambda found: _WORST_FIRST.index(found.verdict))
    if not answers:
        sizes = listed(f"{gap} on {ENDPOINTS[m]}" for m, gap in gaps.items() if gap.n_anchors)
        answers = [Answer("Nothing to explain", f"A is not shown to lead E, at {sizes}")]
    first, *others = answers
    more = [*first.more, *(text for o in others for text in (o.sentence, *o.more))]
    return evidence.of_the_main_line(replace(first, more=(*more, _residuals(evidence))))


def _of(evidence: Evidence, measure: str) -> Answer:
    on = f"on {ENDPOINTS[measure]}"
    leads = {r: evidence.gap("policies", measure, "A", r) for r in RIVALS if r != "oracle"}
    leads = {rival: gap for rival, gap in leads.items() if gap.n_anchors}
    unbeaten = [rival for rival, gap in leads.items() if gap.sign <= 0]
    gaining = [r for r in unbeaten if evidence.gap("policies", measure, r, "E").sign > 0]
    covered, weighting = _weighting(evidence) if measure == "y_r" else ("", "")
    more = (f"{weighting[0].upper()}{weighting[1:]}.",) if weighting else ()
    if gaining:
        rivals = f"choosing by {_names(gaining)} also beats E {on}"
        return Answer("It may be", f"{rivals}, and A is not shown to do better", more)
    if unbeaten:
        rivals = f"{on}, A is not shown to beat choosing by {_names(unbeaten, 'or')}"
    elif _CURIOUS.isdisjoint(leads):
        rivals = f"{on}, A met no curious rival, which takes `prediction_error` as a control"
    else:
        rivals = f"{on}, A beats choosing by {_names(leads)}"
        if covered == _WHOLLY:
            return Answer(_AIMED, f"{rivals}, but {weighting}")
        return Answer("No", rivals, more)
    if covered:
        return Answer(covered, f"{weighting}; {rivals}")
    return Answer("Not settled", rivals, more)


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
    if explained.sign <= 0:
        return _NOT_ALONE * (weighted.sign > 0), text
    gone = weighted.sign <= 0 and weighted.ci_high <= evidence.margin
    return _WHOLLY if gone else _PARTLY, text


def _residuals(evidence: Evidence) -> str:
    gap = evidence.gap("predictors", "y_f", "E", "residuals")
    return (
        f"On E's trials, plain residuals with no learner reach a Y_F of {gap.control_score:.2f}, "
        f"and E {gap.treated_score:.2f}: a difference of {gap}."
    )


def _names(rivals: Iterable[str], last: str = "and") -> str:
    words = {"random": "chance", "coverage": "even coverage"}
    return listed((words.get(rival, rival.replace("_", " ")) for rival in rivals), last)
