"""Y_R under other rules for reading a partition from the answers (§2.3, §5.6)."""

from collections.abc import Iterator
from itertools import product

from ros2_twins.analysis.referee.lives import Life
from ros2_twins.analysis.scoring import Row, evaluator_of

LINKAGES = ("single", "average", "complete")
TOLERANCES = (0.25, 0.375, 0.5, 0.625, 0.75)
"""As shares of the smallest true separation. Y_R itself takes complete linkage at 0.5."""


def partition_rows(life: Life) -> Iterator[Row]:
    truth, evaluator = life.log.truth, evaluator_of(life.log)
    if truth.world.before == truth.world.after:
        return
    for linkage, tolerance in product(LINKAGES, TOLERANCES):
        gate = not life.failed and evaluator.passes(life.answers, linkage, tolerance)
        rule = {"linkage": linkage, "tolerance": tolerance}
        yield life.who | rule | {"gate": gate, "y_r": life.score.revision.area * gate}
