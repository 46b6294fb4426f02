"""Did it leak? (§5.6)"""

from ros2_twins.analysis.referee.leakage import MIN_ANCHORS
from ros2_twins.report.referee.evidence import Answer, Evidence, listed

_LEAKS = {
    "text": "the words that agents were given differ between streams",
    "reward": "a record has a channel that is no sensor's, or costs differ between streams",
}


def answer(evidence: Evidence) -> Answer:
    table = evidence.tables["leakage"]
    if len(leaks := table[table.verdict == "leak"]):
        found = (
            _LEAKS.get(channel, f"looks alone give away the {target}")
            for channel, target in zip(leaks.channel, leaks.target, strict=True)
        )
        return Answer("Yes", listed(found))
    absent = "there is no text or reward that could"
    if (table.verdict == "too few anchors").any():
        reason = f"the probe of appearance takes {MIN_ANCHORS} changed worlds, though {absent} leak"
        return Answer("Not settled", reason)
    grouping = table[table.target.str.startswith("new grouping")].score.max()
    more = f"Grouping the stations by their looks would pass the gate in {grouping:.0%} of worlds."
    return Answer("No sign of it", f"looks alone give nothing away, and {absent}", (more,))
