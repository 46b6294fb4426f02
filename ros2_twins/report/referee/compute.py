"""Is it only compute? (§5.1, §5.3)"""

from collections.abc import Iterator
from itertools import product

from ros2_twins.analysis.referee.contrasts import EFFECTS
from ros2_twins.report.reading import SYMBOLS
from ros2_twins.report.referee.evidence import ENDPOINTS, Answer, Evidence, listed, too_few


def answer(evidence: Evidence) -> Answer:
    matching, more = evidence.tables["matching"], tuple(_notes(evidence))
    unequal = {
        "update": set(matching.contrast[matching.extra_updates.astype(float).abs() > 0]),
        "parameter": set(matching.contrast[~matching.same_size.astype(bool)]),
    }
    if not any(unequal.values()):
        if _undeclared(evidence):
            reason = "both sides of every contrast had as many trials and calls to learn"
            return Answer("Not as far as can be seen", reason, more)
        reason = "both sides of every contrast had as many trials, updates and parameters"
        return Answer("No", reason, more)
    sides = listed(
        f"the two sides of {listed(SYMBOLS[c] for c in EFFECTS if c in found)} had unequal {kind}s"
        for kind, found in unequal.items()
        if found
    )
    if too_few(evidence.gap("main", "y_f", "A", "E")):
        return Answer("It may be", f"{sides}, and there are too few anchors to match them", more)
    kept: list[str] = []
    lost: list[str] = []
    for (kind, found), (contrast, pair), measure in product(
        unequal.items(), EFFECTS.items(), ENDPOINTS
    ):
        if contrast in found and (sign := evidence.gap("main", measure, *pair).sign):
            matched = evidence.gap(f"{kind}_matched", measure, *pair)
            size = f"is {matched}" if matched.n_anchors else "has no anchor left"
            told = f"{SYMBOLS[contrast]} on {ENDPOINTS[measure]} {size} at equal {kind}s"
            (kept if matched.sign == sign else lost).append(told)
    if lost:
        return Answer("It may be", f"{sides}, and {listed(lost)}", more)
    if kept:
        more = ("Updates are matched from the rule change on, and not before it.", *more)
        return Answer("Not only", f"{sides}, but {listed(kept)}", more)
    return Answer("Nothing to explain", f"{sides}, but no such contrast shows an effect", more)


def _undeclared(evidence: Evidence) -> list[str]:
    ledger = evidence.tables["ledger"]
    silent = ledger[["updates", "parameters"]].isna().any(axis=1) & ~ledger.failed.astype(bool)
    return list(ledger.agent[silent].unique())


def _notes(evidence: Evidence) -> Iterator[str]:
    if undeclared := _undeclared(evidence):
        yield (
            f"What {listed(undeclared)} does within a call is unknown, as it does not declare its "
            "updates and parameters by `resources()`."
        )
    ledger = evidence.tables["ledger"].dropna(subset="learning_s")
    spent = ledger.groupby("condition")[["learning_s", "queries_s"]].mean().astype(float)
    if {condition for pair in EFFECTS.values() for condition in pair} <= set(spent.index):
        learning, total = spent.learning_s, spent.sum(axis=1)
        ratios = (f"{t} {learning[t] / learning[c]:.1f} times {c}'s" for t, c in EFFECTS.values())
        yield (
            f"In wall time spent learning, {listed(ratios).replace(' ', ' took ', 1)}. With the "
            f"queries by which it chooses, A took {total['A'] / total['E']:.1f} times E's."
        )
    else:
        yield "Time and memory were not recorded; set `clocks: true` in the study."
