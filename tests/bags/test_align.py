import numpy as np
import pandas as pd
import pytest

from ros2_twins.bags import BagError, BagWarning, read_aligned

pytestmark = pytest.mark.filterwarnings("error::ros2_twins.bags.BagWarning")
A, X = "/joints/position.a", "/ft/wrench.force.x"
BOTH = {"topics": ["/joints", "/ft"], "columns": ["position.*", "*force.x"]}


def record(lab, *parts):
    return lab.record(sorted((r for part in parts for r in part), key=lambda row: row[0]))


def forces(lab, times, stamps=None):
    pairs = enumerate(zip(times, times if stamps is None else stamps, strict=True))
    return [(int(t), "/ft", lab.wrench(int(stamp), float(k))) for k, (t, stamp) in pairs]


@pytest.mark.parametrize(("rate", "age_ms"), [(30, 12), (100, 5), (400, 50)])
def test_rows_equal_those_of_pandas_merge_asof(lab, rate, age_ms):
    times = lab.WALL + np.cumsum(np.random.default_rng(0).integers(1, 30 * lab.MS, 150))
    bag = record(lab, lab.ramp(200), forces(lab, times))
    with pytest.warns(BagWarning) as told:
        found = read_aligned(bag, **BOTH, rate_hz=rate, max_age_s=age_ms / 1000)
    assert any("of the samples of /ft" in str(warning.message) for warning in told)
    end = lab.WALL + 1990 * lab.MS
    grid = times[0] + np.array([round(k * 1e9 / rate) for k in range(1000)])
    expected = pd.DataFrame({"time_ns": grid[grid <= min(end, times[-1])]})
    for name, own in ((A, lab.WALL + np.arange(200) * 10 * lab.MS), (X, times)):
        samples = pd.DataFrame({"time_ns": own, name: np.arange(len(own), dtype=float)})
        expected = pd.merge_asof(expected, samples, on="time_ns", tolerance=age_ms * lab.MS)
    pd.testing.assert_frame_equal(found.drop(columns="segment"), expected, check_exact=True)
    assert age_ms == 50 or found[X].isna().any()


def test_by_default_each_sample_of_the_slowest_signal_is_one_row(lab):
    jitter = np.random.default_rng(0).integers(0, 4 * lab.MS, 20)
    times = lab.WALL + np.arange(20) * 50 * lab.MS + jitter
    found = read_aligned(record(lab, lab.ramp(100), forces(lab, times)), **BOTH)
    assert found.time_ns.tolist() == times.tolist()
    assert (found[X].tolist(), found[A].tolist()) == (list(range(20)), list(range(0, 100, 5)))
    assert found.segment.nunique() == 1


def test_a_limit_shorter_than_a_step_does_not_make_every_step_a_gap(lab):
    found = read_aligned(lab.record(lab.ramp(20)), "/joints", columns="position.*", max_age_s=0.001)
    assert found.segment.tolist() == [0] * 20


@pytest.mark.parametrize("options", [{}, {"rate_hz": 100}, {"rate_hz": 10, "max_age_s": 0.015}])
def test_no_segment_spans_a_gap_even_one_between_two_rows(lab, options):
    bag = lab.record([*lab.ramp(42), *lab.ramp(154, 47)])
    found = read_aligned(bag, "/joints", columns="position.*", **options).dropna()
    before = found[A] < 42
    assert found.segment[before].nunique() == found.segment[~before].nunique() == 1
    assert found.segment.nunique() == 2


def test_upsampling_warns(lab):
    with pytest.warns(BagWarning, match="about 100 Hz, so 75% .* manufactures autocorrelation"):
        read_aligned(lab.record(lab.ramp(50)), "/joints", columns="position.*", rate_hz=400)


def test_a_gripper_on_the_topic_is_a_signal_of_its_own(lab):
    times = [lab.WALL + (50 * k + 2) * lab.MS for k in range(20)]
    gripper = [(t, "/joints", lab.joints(t, ["grip"], [-k])) for k, t in enumerate(times)]
    with pytest.warns(BagWarning, match="have no value are left out: velocity.a"):
        found = read_aligned(record(lab, lab.ramp(100), gripper), "/joints")
    assert list(found) == ["time_ns", "segment", A, "/joints/position.grip"]
    assert found.iloc[:, 2:].to_numpy().tolist() == [[5 * k, -k] for k in range(20)]


@pytest.mark.parametrize("offset", [10**9, 1_700_000_005 * 10**9, None])
def test_topics_on_different_clocks_are_aligned_by_receive_time(lab, offset):
    times = lab.WALL + (np.arange(50) * 10 + 2) * lab.MS
    stamps = times * 0 if offset is None else times - lab.WALL + offset
    with pytest.warns(BagWarning, match="receive times"):
        found = read_aligned(record(lab, lab.ramp(50), forces(lab, times, stamps)), **BOTH)
    assert found.attrs["clock"] == "receive"
    assert found[A].tolist() == found[X].tolist() == list(range(50))


@pytest.mark.parametrize("options", [{}, {"rate_hz": 100}])
@pytest.mark.parametrize("offset_ms", [0, 0.1, 5])
def test_topics_of_one_rate_repeat_and_skip_no_sample_under_jitter(lab, offset_ms, options):
    jitter = np.random.default_rng(0).uniform(-2, 2, (2, 200))
    a, b = lab.WALL + ((np.arange(200) * 10 + jitter + [[0], [offset_ms]]) * lab.MS).astype(int)
    joints = [(t, "/joints", lab.joints(t, ["a"], [k])) for k, t in enumerate(a.tolist())]
    found = read_aligned(record(lab, joints, forces(lab, b)), **BOTH, **options).dropna()
    assert len(found) >= (198 if options or offset_ms == 5 else 200)
    assert (found[[A, X]].diff()[1:] == 1).all(axis=None)
    assert found.segment.nunique() == 1
    assert offset_ms == 5 or (found[A] == found[X]).all()


def test_a_sample_that_a_topic_of_the_same_rate_lost_is_not_filled_in(lab):
    times = np.delete(lab.WALL + np.arange(60) * 10 * lab.MS, 30)
    found = read_aligned(record(lab, lab.ramp(60), forces(lab, times)), **BOTH).dropna()
    assert found[X].tolist() == list(range(59))
    assert found.segment.diff().to_numpy()[1:].nonzero()[0].tolist() == [29]


def test_episodes_on_each_side_of_a_reset_are_never_joined(lab):
    rows = []
    for k in range(60):
        stamp, received = (1 + k % 30) * 10 * lab.MS, lab.WALL + k * 10 * lab.MS
        rows += [
            (received, "/joints", lab.joints(stamp, ["a"], [k])),
            (received + 1, "/ft", lab.wrench(stamp, float(k))),
        ]
    with pytest.warns(BagWarning) as told:
        found = read_aligned(lab.record(rows), **BOTH)
    assert any("goes back" in str(warning.message) for warning in told)
    assert found[A].tolist() == found[X].tolist() == list(range(60))
    assert found.segment.tolist() == [0] * 30 + [1] * 30


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (BOTH, "never recorded at the same time"),
        ({"topics": "/joints", "rate_hz": 1e9}, "lower the rate"),
        ({"topics": "/joints", "rate_hz": float("nan")}, "the rate is nan"),
        ({"topics": "/joints", "columns": "pos"}, "there are position.a"),
        ({"topics": ["/joints", "/ft"], "columns": "position.*"}, "/ft has no numbers"),
    ],
)
def test_what_cannot_be_aligned_is_refused(lab, options, told):
    bag = record(lab, lab.ramp(50), forces(lab, [lab.WALL + k * 10**9 for k in (5, 6)]))
    with pytest.raises(BagError, match=told):
        read_aligned(bag, **options)
