"""Which trials a damaged stream has lost."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from ros2_twins.bags.reader import read_messages
from ros2_twins.bags.storage import BagError
from ros2_twins.protocol.truth import Truth
from ros2_twins.recording import messages as m

_PARTS = (m.LOOK, m.TAG, m.EXECUTED, m.RECORD)


def lost_trials(bag: Path, planned: Callable[[Truth], int]) -> str:
    """Such as `3, 17-20`, counting from 0; `41-` runs to an unknown end. Empty if none is lost."""
    slots: dict[str, set[int]] = defaultdict(set)
    total, failed = None, False
    with suppress(BagError):  # Not even a bag: all is lost.
        for topic, message in read_messages(bag, {*_PARTS, m.TRUTH, m.ENDING}.__contains__, []):
            if topic == m.TRUTH:
                total = planned(m.from_text(Truth, message))
            elif topic == m.ENDING:
                failed = bool(m.ending_of(message).failure)
            else:
                slots[topic].add(m.from_numbers(message)[0])
    whole = set.intersection(*(slots[part] for part in _PARTS))
    reached = max(whole, default=-1) + 1
    if failed:  # The later trials never took place.
        total = reached
    lost = sorted(set(range(reached if total is None else total)) - whole)
    runs = [[slot for _, slot in run] for _, run in groupby(enumerate(lost), lambda p: p[1] - p[0])]
    spans = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    return ", ".join([*spans, f"{reached}-"] if total is None else spans)
