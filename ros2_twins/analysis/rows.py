"""Tables that grow one anchor at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ros2_twins.analysis.scoring import Row


class Rows:
    """It keeps only the named columns, as lists: a dict for each row takes far more memory."""

    def __init__(self, columns: Mapping[str, Sequence[str]]) -> None:
        self._tables: dict[str, dict[str, list[Any]]] = {
            table: {name: [] for name in names} for table, names in columns.items()
        }

    def add(self, table: str, row: Row) -> None:
        for name, column in self._tables[table].items():
            column.append(row.get(name, np.nan))

    def extend(self, later: "Rows") -> None:
        for table, columns in later._tables.items():
            for name, column in columns.items():
                self._tables[table][name] += column

    def frames(self) -> dict[str, pd.DataFrame]:
        return {
            table: pd.DataFrame(zip(*columns.values(), strict=True), columns=list(columns))
            for table, columns in self._tables.items()
        }
