"""Did it leak? (§5.6)"""

from ros2_twins.analysis.referee.leakage import GROUPING, MIN_ANCHORS
from ros2_twins.report.referee.evidence import Answer, Evidence
from ros2_twins.report.wording import listed

_LEAKS = {
    "text": "the words that agents were given differ between streams",
    "reward": "a record has a channel that is no sensor's, or costs differ between streams",
}


def answer(evidence: Evidence) -> Answer:
    table = evidence.tables["leakage"]
    found = [
        _LEAKS.get(row["channel"], f"in {row['family']}, looks give away the {row['target']}")
        for row in table[table.verdict == "leak"].to_dict("records")
    ]
    knew = evidence.tables["foresight"].query("verdict == 'leak'").agent
    found += [f"{agent} knew the new rule before any trial could show it" for agent in knew]
    if found:
        return Answer("Yes", listed(found))
    absent = "there is no text or reward that could leak"
    if (table.verdict == "too few anchors").any():
        needs = f"the probe of appearance takes {MIN_ANCHORS} changed worlds a family"
        return Answer("Not settled", f"{needs}, though {absent}")
    groupings = table[table.target == GROUPING].to_dict("records")
    shares = listed(f"{row['score']:.0%} of {row['family']} worlds" for row in groupings)
    more = f"The best way to group the stations by their looks would pass the gate in {shares}."
    reason = f"no test found a leak, though a weak one could escape, and {absent}"
    return Answer("None found", reason, (more,))
