"""Is it the analysis? (§5.6)"""

from collections.abc import Iterator
from itertools import product

from ros2_twins.analysis.estimands import EFFECTS
from ros2_twins.report.referee.evidence import ENDPOINTS, Answer, Evidence, Gap, too_few
from ros2_twins.report.wording import SYMBOLS, listed


def answer(evidence: Evidence) -> Answer:
    if few := too_few(evidence.gap(evidence.primary, "y_f", "A", "E")):
        return few
    fragile, unchecked, more = [], [], []
    for measure, (contrast, pair) in product(ENDPOINTS, EFFECTS.items()):
        name = f"{SYMBOLS[contrast]} on {ENDPOINTS[measure]}"
        others, sign = _others(evidence, measure, pair), evidence.rejected.get((measure, *pair))
        if not sign:
            if shown := list(_where(others, {1})):
                more.append(f"{name} did not pass its test, but is above 0 under {listed(shown)}.")
        elif against := list(_where(others, {0, -sign})):
            fragile.append(f"{name} is not shown under {listed(against, 'or')}")
        elif lacking := [kind for kind, gaps in others.items() if not all(map(_ran, gaps))]:
            unchecked.append(f"{name} by {listed(lacking, 'or')}")
    if fragile:
        return Answer("It may be, in part", "; ".join(fragile), tuple(more))
    if not evidence.rejected:
        return Answer("Nothing to explain", "none of the six tests passed", tuple(more))
    if unchecked:
        reason = f"no analysis disagrees, but the data did not allow a check of {listed(unchecked)}"
        return Answer("Not settled", reason, tuple(more))
    reason = "every effect that passed its test is shown by each of the other analyses too"
    return Answer("No", reason, tuple(more))


def _others(evidence: Evidence, measure: str, pair: tuple[str, str]) -> dict[str, list[Gap]]:
    others = {"the mixed model": [evidence.gap("mixed_model", measure, *pair)]}
    if measure == "y_f":
        return others | {"the log score": [evidence.gap("secondary", "log_score", *pair)]}
    rules = evidence.contrasts.analysis[lambda names: names.str.startswith("partition")].unique()
    return others | {"partition rules": [evidence.gap(rule, measure, *pair) for rule in rules]}


def _ran(gap: Gap) -> bool:
    return gap.p >= 0 and not too_few(gap)


def _where(others: dict[str, list[Gap]], signs: set[int]) -> Iterator[str]:
    for name, gaps in others.items():
        if count := sum(gap.sign in signs for gap in gaps if _ran(gap)):
            yield name if len(gaps) == 1 else f"{count} of {len(gaps)} {name}"
