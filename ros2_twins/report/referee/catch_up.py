"""Do passive twins catch up once they may act? (§3.3, §5.3)"""

from dataclasses import replace

from ros2_twins.report.referee.evidence import Answer, Evidence, too_few


def answer(evidence: Evidence) -> Answer:
    """From the `development` evaluation or, in a study of version 0.1, from its adaptive probe."""
    own = evidence.own_evaluation
    frozen, tested = (evidence.gap(name, "y_f", "C_E", "B_E") for name in ("frozen", own))
    faults = (
        "Frozen, and given the same tagged diagnostic trials, C_E and B_E differ on Y_F by "
        f"{frozen}; in the {own} evaluation they differ by {tested}."
    )
    ledger = evidence.own("ledger").query("evaluation in ('development', 'adaptive')")
    if ledger.empty:
        reason = "no twin was allowed to act; that takes `development` among the study's `controls`"
        return Answer("Not measured", reason, (faults,))
    acting = ledger.evaluation.iloc[0]
    coupled = _of(evidence, acting, "E", "D").sentence
    more = [f"And D, once its coupling is restored? {coupled}", faults]
    compared = ledger[ledger.condition.isin(["E", "C_E", "B_E", "D"])]
    if (compared.groupby(["anchor", "agent"]).updates.nunique() > 1).any():
        more.append("The twins declared unequal numbers of updates.")
    return replace(_of(evidence, acting, "C_E", "B_E"), more=tuple(more))


def _of(evidence: Evidence, acting: str, leader: str, laggard: str) -> Answer:
    initial, final, rise = (
        evidence.gap(acting, measure, leader, laggard) for measure in ("initial", "final", "rise")
    )
    doubt = evidence.too_many_failed(acting, [leader, laggard])
    if doubt := doubt or too_few(initial, "changed worlds"):
        return doubt
    margin = f"the margin of {evidence.margin:g}"
    if initial.at_most(evidence.margin):
        reason = f"{leader}'s lead over {laggard} is within {margin} when the test begins"
        return Answer("Nothing to catch up", f"{reason}, at {initial}")
    if initial.sign <= 0:
        reason = f"{leader} may or may not lead {laggard} when the test begins, at {initial}"
        return Answer("Not settled", reason)
    measure = "competence" if acting == "development" else "recovery"
    lead = f"{leader}'s lead over {laggard} in {measure}"
    course = f"over the test, {lead} goes from {initial} to {final}"
    closed = final.at_most(evidence.margin)
    if rise.sign >= 0 and not closed:
        if final.sign <= 0:
            return Answer("Not settled", f"{course}, so it may or may not have closed")
        if rise.ci_low >= -evidence.margin:
            return Answer("No", f"{course}, and shrinks by no more than {margin}")
        return Answer("Not fully", f"{course}; this run cannot tell if it shrinks, at {rise}")
    if -rise.treated_score > rise.control_score:
        return Answer("Not by learning", f"{course}, but mostly because {leader} gets worse")
    if closed:
        return Answer("Yes", f"{course}, which is within {margin}")
    return Answer("Partly" if final.sign > 0 else "At least partly", course)
