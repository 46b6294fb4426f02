"""Is the gain from choosing only curiosity or coverage? (§5.3, §7.2)"""

from dataclasses import replace

from ros2_twins.protocol.rivals import RIVALS
from ros2_twins.report.referee.evidence import ENDPOINTS, Answer, Evidence, listed, too_few

MOST_UNMATCHED = 0.9
"""Where more of E's units than this have no match in A, the weighting says nothing."""


def answer(evidence: Evidence) -> Answer:
    gaps = {measure: evidence.gap("policies", measure, "A", "E") for measure in ENDPOINTS}
    if few := too_few(gaps["y_f"]):
        return few
    answers = [_of(evidence, measure) for measure, gap in gaps.items() if gap.sign > 0]
    if not answers:
        sizes = listed(f"{gap} on {ENDPOINTS[m]}" for m, gap in gaps.items() if gap.n_anchors)
        answers = [Answer("Nothing to explain", f"A is not shown to lead E, at {sizes}")]
    first, *others = answers
    more = *first.more, *(other.sentence for other in others), _residuals(evidence)
    return replace(first, more=more)


def _of(evidence: Evidence, measure: str) -> Answer:
    gain = f"A's gain on {ENDPOINTS[measure]}"
    leads = {r: evidence.gap("policies", measure, "A", r) for r in RIVALS if r != "oracle"}
    leads = {rival: gap for rival, gap in leads.items() if gap.n_anchors}
    unbeaten = [rival for rival, gap in leads.items() if gap.sign <= 0]
    gaining = [r for r in unbeaten if evidence.gap("policies", measure, r, "E").sign > 0]
    covered, weighting = _weighting(evidence) if measure == "y_r" else (None, "")
    more = (f"{weighting[0].upper()}{weighting[1:]}.",) if weighting else ()
    if gaining:
        rivals = f"choosing by {_names(gaining)} also beats E on {ENDPOINTS[measure]}"
        return Answer("It may be", f"{rivals}, and A is not shown to do better", more)
    if not leads:
        missing = "No rival policy ran; add some to the study's `controls`."
        if covered is None:
            return Answer("Not measured", f"{gain} was set against no rival", (*more, missing))
        return Answer("It is coverage" if covered else "Not coverage alone", weighting, (missing,))
    if unbeaten:
        rivals = (
            f"A is not shown to beat choosing by {_names(unbeaten, 'or')}, nor any rival to beat E"
        )
    else:
        rivals = f"A beats choosing by {_names(list(leads))}"
    if covered and unbeaten:
        return Answer("It is coverage", f"{weighting}, and {rivals}")
    if covered:
        return Answer("No, it is aimed coverage", f"{rivals}, but {weighting}")
    return Answer("Not settled" if unbeaten else "No", f"on {ENDPOINTS[measure]}, {rivals}", more)


def _weighting(evidence: Evidence) -> tuple[bool | None, str]:
    """Whether equal coverage removes the gain, if that is shown either way, and in words."""
    raw, weighted, explained = (
        evidence.gap("coverage", measure, "A", "E")
        for measure in ("unweighted", "weighted", "explained")
    )
    units = evidence.tables["coverage"]
    units = units[
        (units.condition == "E") & ((units.agent == evidence.agent) | (not evidence.agent))
    ]
    if too_few(weighted) or units.unmatched.mean() > MOST_UNMATCHED:
        return None, "A and E share too little coverage to be compared at equal coverage"
    text = f"at equal tries of the changed commands, A's lead falls from {raw} to {weighted}"
    if explained.sign <= 0:
        text = text.replace("falls", "goes")
    return False if weighted.sign > 0 else explained.sign > 0 or None, text


def _residuals(evidence: Evidence) -> str:
    gap = evidence.gap("predictors", "y_f", "E", "residuals")
    return (
        f"On E's trials, plain residuals with no learner reach a Y_F of {gap.control_score:.2f}, "
        f"and E {gap.treated_score:.2f}: a difference of {gap}."
    )


def _names(rivals: list[str], last: str = "and") -> str:
    words = {"random": "chance", "coverage": "even coverage"}
    return listed((words.get(rival, rival.replace("_", " ")) for rival in rivals), last)
