"""What every measure gives."""

import math
from typing import NamedTuple


class Reading(NamedTuple):
    """One indicator on one anchor: the twin's value, and those between which its threshold lies."""

    value: float
    baseline: float = math.nan
    oracle: float = math.nan
