"""The ways in which a twin can be evaluated (§5.3). No estimate pools two of them."""

import re
from collections.abc import Collection
from enum import StrEnum

from ros2_twins.errors import TwinsError, UnknownNameError


class Evaluation(StrEnum):
    """Which of a twin's trials and answers its endpoints are scored on."""

    DEVELOPMENT = "development"
    """The manipulation ends with development, and every twin then takes the same test."""
    SUSTAINED = "sustained"
    """The manipulation lasts through the test."""
    FROZEN = "frozen"
    """The twin as development left it, on identical queries and diagnostic trials."""
    RETROSPECTIVE = "retrospective"
    ADAPTIVE = "adaptive"
    """This and the next are only in studies that were planned with version 0.1."""
    PERSISTENT = "persistent"


SECONDARY = {
    Evaluation.PERSISTENT: "its D stays decoupled while the others are not, so it measures "
    "decoupling during the test, and not what an earlier decoupling left behind",
    Evaluation.RETROSPECTIVE: "its tags come after their consequences, so its watcher does not "
    "have the information of C at the time when C has it",
}
PRIMARY = tuple(evaluation for evaluation in Evaluation if evaluation not in SECONDARY)
MAIN = "main"
"""What the files of version 0.1 call `sustained`."""
_OFFERED = Evaluation.DEVELOPMENT, Evaluation.FROZEN, Evaluation.SUSTAINED


def evaluation_name(typed: str) -> str:
    """The name as we spell it, whether or not there is such an evaluation."""
    name = typed.strip().lower()
    return str(Evaluation.SUSTAINED) if name == MAIN else name


def one_primary(typed: Collection[str]) -> Evaluation:
    """The evaluation that the six tests are asked to use, or the reason why they cannot."""
    parts = (part for name in typed for part in re.split(r"[,+]", name))
    names = list(dict.fromkeys(map(evaluation_name, parts)))
    for name in names or [""]:
        if name not in list(Evaluation):
            raise UnknownNameError("evaluation", name, _OFFERED)
    choose = f"Choose one of {', '.join(_OFFERED)}"
    for variant, reason in SECONDARY.items():
        if variant in names:
            raise TwinsError(
                f"{variant} is a secondary variant, which is never pooled and never enters the six "
                f"tests: {reason}. {choose}"
            )
    if len(names) > 1:
        raise TwinsError(
            f"{' and '.join(names)} cannot be pooled: they score the same twins on different "
            f"tasks, so a mean of them would estimate neither. {choose}"
        )
    return Evaluation(names[0])
