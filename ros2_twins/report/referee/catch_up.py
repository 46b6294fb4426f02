"""Do passive twins catch up once they may act? (§3.3, §5.3)"""

from dataclasses import replace

from ros2_twins.report.referee.evidence import Answer, Evidence, too_few


def answer(evidence: Evidence) -> Answer:
    frozen = evidence.gap("frozen", "y_f", "C_E", "B_E")
    faults = (
        f"Frozen, and given the same tagged diagnostic trials, C_E and B_E differ on Y_F by "
        f"{frozen}; in the main line they differ by {evidence.gap('main', 'y_f', 'C_E', 'B_E')}."
    )
    if not evidence.gap("adaptive", "y_f", "C_E", "B_E").n_anchors:
        reason = "no twin was allowed to act; add `adaptive` to the study's `controls`"
        return Answer("Not measured", reason, (faults,))
    decoupled = _of(evidence, "E", "D")
    more = f"And D, once its coupling is restored? {decoupled.sentence}", faults
    return replace(_of(evidence, "C_E", "B_E"), more=more)


def _of(evidence: Evidence, leader: str, laggard: str) -> Answer:
    initial, final, rise = (
        evidence.gap("adaptive", measure, leader, laggard)
        for measure in ("initial", "final", "rise")
    )
    if few := too_few(initial, "changed worlds"):
        return few
    if initial.sign <= 0:
        reason = f"{leader} is not shown to lead {laggard} when the probe begins, at {initial}"
        return Answer("Nothing to catch up", reason)
    recovery = evidence.tables["recovery"]
    trials = recovery.trials[recovery.evaluation == "adaptive"].max()
    course = f"{leader}'s lead over {laggard} in recovery goes from {initial} to {final}"
    course = f"in {trials} trials of acting, {course}"
    if rise.sign < 0 and -rise.treated_score > rise.control_score:
        return Answer("Not by learning", f"{course}, but mostly because {leader} gets worse")
    if final.ci_high <= evidence.margin:
        return Answer("Yes", f"{course}, which is within the margin of {evidence.margin:g}")
    if rise.sign < 0:
        return Answer("Partly" if final.sign > 0 else "At least partly", course)
    if final.sign > 0:
        return Answer("No", f"{course}, and is not shown to shrink")
    return Answer("Not settled", course)
