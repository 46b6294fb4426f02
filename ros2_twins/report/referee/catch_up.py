"""Do passive twins catch up once they may act? (§3.3, §5.3)"""

from dataclasses import replace

from ros2_twins.report.referee.evidence import Answer, Evidence, too_few


def answer(evidence: Evidence) -> Answer:
    frozen = evidence.gap("frozen", "y_f", "C_E", "B_E")
    faults = (
        "Frozen, and given the same tagged diagnostic trials, C_E and B_E differ on Y_F by "
        f"{frozen}; in the main line they differ by {evidence.gap('main', 'y_f', 'C_E', 'B_E')}."
    )
    ledger = evidence.own("ledger").query("evaluation == 'adaptive'")
    if ledger.empty:
        reason = "no twin was allowed to act; that takes `adaptive` among the study's `controls`"
        return Answer("Not measured", reason, (faults,))
    more = [f"And D, once its coupling is restored? {_of(evidence, 'E', 'D').sentence}", faults]
    if (ledger.groupby(["anchor", "agent"]).updates.nunique() > 1).any():
        more.append("The twins declared unequal numbers of updates within the probe.")
    return replace(_of(evidence, "C_E", "B_E"), more=tuple(more))


def _of(evidence: Evidence, leader: str, laggard: str) -> Answer:
    initial, final, rise = (
        evidence.gap("adaptive", measure, leader, laggard)
        for measure in ("initial", "final", "rise")
    )
    doubt = evidence.too_many_failed("adaptive", [leader, laggard])
    if doubt := doubt or too_few(initial, "changed worlds"):
        return doubt
    if initial.sign <= 0 or initial.estimate <= evidence.margin:
        reason = f"{leader} is not shown to lead {laggard} by over {evidence.margin:g}"
        return Answer("Nothing to catch up", f"{reason} when the probe begins, at {initial}")
    trials = evidence.own("recovery").query("evaluation == 'adaptive'").trials.max()
    course = f"{leader}'s lead over {laggard} in recovery goes from {initial} to {final}"
    course = f"in {trials} trials of acting, {course}"
    if rise.sign >= 0:
        return Answer(
            "No" if final.sign > 0 else "Not settled", f"{course}, and is not shown to shrink"
        )
    if -rise.treated_score > rise.control_score:
        return Answer("Not by learning", f"{course}, but mostly because {leader} gets worse")
    if final.ci_high <= evidence.margin:
        return Answer("Yes", f"{course}, which is within the margin of {evidence.margin:g}")
    return Answer("Partly" if final.sign > 0 else "At least partly", course)
