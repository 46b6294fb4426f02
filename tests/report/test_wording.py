import pandas as pd
import pytest

from ros2_twins.report.wording import plain_reading, signed

NAN = float("nan")


@pytest.mark.parametrize(
    ("estimate", "low", "high", "rejected", "complete", "start"),
    [
        (0.3, 0.2, 0.4, True, True, "Yes for category revision: +0.30 (95% interval +0.20 to"),
        (0.1, -0.1, 0.3, False, True, "Not shown for category revision"),
        (0.1, 0.01, 0.2, False, True, "Not shown for category revision once all six"),
        (-0.3, -0.4, -0.2, False, True, "Not shown for category revision, where"),
        (-0.3, -0.4, -0.2, True, True, "No, it harms"),
        (0.3, 0.2, 0.4, pd.NA, False, "So far"),
        (0.3, NAN, NAN, pd.NA, True, "Not shown for category revision: +0.30 (no usable"),
        (NAN, NAN, NAN, pd.NA, True, "No anchor measured"),
    ],
)
def test_only_a_rejection_reads_as_yes(estimate, low, high, rejected, complete, start):
    row = {"endpoint": "Y_R", "contrast": "tau_tag", "estimate": estimate, "ci_low": low}
    row |= {"ci_high": high, "rejected": rejected, "complete": complete}
    (sentence,) = plain_reading(pd.DataFrame([row]))[0].sentences
    assert sentence.startswith(start)


def test_only_an_exact_zero_is_printed_as_zero():
    assert [signed(value) for value in (0.0, 1e-17, -0.25)] == ["0", "+0.000", "−0.250"]
