import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from ros2_twins.analysis.rows import Rows

COLUMNS = ["name", "count", "failed", "score"]
ROW = st.fixed_dictionaries(
    {"name": st.text(max_size=3), "count": st.integers(0, 9)},
    optional={"failed": st.booleans(), "score": st.floats(), "unwanted": st.none()},
)


@given(st.lists(st.lists(ROW, max_size=3), max_size=3))
def test_rows_gathered_in_parts_make_the_frame_that_pandas_makes_of_them_at_once(parts):
    whole = Rows({"table": COLUMNS})
    for part in parts:
        later = Rows({"table": COLUMNS})
        for row in part:
            later.add("table", row)
        whole.extend(later)
    expected = pd.DataFrame([row for part in parts for row in part], columns=COLUMNS)
    pd.testing.assert_frame_equal(whole.frames()["table"], expected)
