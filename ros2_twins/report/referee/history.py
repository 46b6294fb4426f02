"""Does a developmental history beat none? (§5.3)"""

from ros2_twins.protocol.conditions import NEWBORN
from ros2_twins.report.referee.evidence import ENDPOINTS, Answer, Evidence, too_few
from ros2_twins.report.wording import listed


def answer(evidence: Evidence) -> Answer:
    """E against the newborn. E's history is the one that two of the three contrasts start from."""
    gaps = {name: evidence.gap("newborn", m, "E", NEWBORN.name) for m, name in ENDPOINTS.items()}
    if not (gaps := {name: gap for name, gap in gaps.items() if gap.n_anchors}):
        return Answer("Not measured", "only the `development` evaluation has a newborn")
    doubt = evidence.too_many_failed("development", ["E", NEWBORN.name])
    if doubt := doubt or too_few(gaps["Y_F"]):
        return doubt
    sizes = listed(f"{gap} on {name}" for name, gap in gaps.items())
    reason = f"E leads the newborn, which has had no development, by {sizes}"
    if evidence.primary != "development":
        reason = f"in the development evaluation, {reason}"
    better, worse = ([name for name, gap in gaps.items() if gap.sign == sign] for sign in (1, -1))
    if better and worse:
        return Answer(f"On {better[0]}, but it harms {worse[0]}", reason)
    if better:
        return Answer("Yes" if len(better) == len(ENDPOINTS) else f"On {better[0]}", reason)
    if worse:
        return Answer(f"It harms {listed(worse)}", reason)
    if all(gap.at_most(evidence.margin) for gap in gaps.values()):
        verdict = "No" if len(gaps) == len(ENDPOINTS) else f"Not on {listed(gaps)}"
        return Answer(verdict, f"{reason}, which is within the margin of {evidence.margin:g}")
    return Answer("Not settled", reason)
