import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.signal import lfilter
from typer.testing import CliRunner

from ros2_twins import packed
from ros2_twins.analysis.phi import phi_r
from ros2_twins.cli import app
from ros2_twins.errors import TwinsError
from ros2_twins.phi.signals import table as signal_table

MEASURES = ["phi_r", "decoupling", "downward", "part_driven"]
CHANNELS = [f"g_{k}" for k in range(4)]
USUAL = ("--columns", "g_*", "--by", "episode", "--time", "t")


@pytest.fixture
def x():
    rng = np.random.default_rng(0)
    sources = rng.normal(size=(2, 150, 2))[..., [0, 1, 0, 1]]
    return lfilter([1], [1, -0.7], sources + 0.5 * rng.normal(size=(2, 150, 4)), axis=1)


@pytest.fixture
def frame(x):
    table = pd.DataFrame(x.reshape(-1, 4), columns=CHANNELS)
    return table.assign(episode=np.repeat([0, 1], 150), t=np.tile(np.arange(150), 2))


@pytest.fixture
def run(tmp_path):
    """The results and the printed text for a path, a table or CSV text."""

    def invoke(source, *options, draws=0, keep=False):
        if isinstance(source, pd.DataFrame):
            source = source.to_csv(index=False)
        if isinstance(source, str):
            (tmp_path / "in.csv").write_text(source, encoding="utf-8", newline="")
            source = tmp_path / "in.csv"
        out = tmp_path / "out.csv"
        if not keep:
            out.unlink(missing_ok=True)
        arguments = ["phi", source, "--out", out, *options]
        arguments += [] if draws is None else ["--draws", draws]
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return pd.read_csv(out), " ".join(done.stdout.split())

    return invoke


def assert_equals(table, result):
    for measure in MEASURES:
        np.testing.assert_allclose(table[measure], getattr(result, measure), atol=1e-10)


def test_the_command_gives_the_published_values(run, shared_data):
    folder = shared_data / "perspective"
    table, _ = run(folder / "trained_switch.parquet", *USUAL, "--after", 80, "--until", 320)
    expected = pd.read_csv(folder / "expected.csv")
    expected = expected[(expected.file == "trained_switch.parquet") & (expected.after == 80)]
    np.testing.assert_allclose(table[MEASURES], expected[MEASURES], rtol=0, atol=1e-8)


def test_every_format_gives_the_librarys_values(run, x, frame, tmp_path):
    frame.astype({"t": "uint8", "episode": "category"}).to_parquet(tmp_path / "in.parquet")
    np.save(tmp_path / "in.npy", x)
    frame.to_csv(tmp_path / "in.csv.gz")
    frame.to_excel(tmp_path / "in.xlsx", startrow=1)
    np.savetxt(tmp_path / "in.txt", frame, header=" ".join(frame))
    np.savetxt(tmp_path / "in.dat", frame, "%.17g", ",", header=",".join(frame))
    np.savez_compressed(
        tmp_path / "in.npz", g=x, t=np.arange(150, dtype=">i4"), rate=50, about={"a": 1}
    )
    columns = {"g": x.reshape(-1, 4), "t": frame.t.to_numpy(), "episode": frame.episode.to_numpy()}
    savemat(tmp_path / "in.mat", columns | {"other": np.eye(3), "name": "a"}, do_compression=True)
    span = ("--after", 9, "--until", 120)
    for source, options in (
        (frame, USUAL),
        (frame.sort_values("t", kind="stable"), USUAL),
        ("\ufeffRun 7, day 2\r\n\r\n" + frame.to_csv(sep=";", decimal=","), USUAL),
        (tmp_path / "in.parquet", USUAL),
        (tmp_path / "in.npy", ()),
        (tmp_path / "in.npz", ()),
        *((tmp_path / f"in.{end}", USUAL) for end in ("csv.gz", "xlsx", "txt", "dat", "mat")),
        (frame.sort_values(["episode", "g_0"]), USUAL),
        (frame.sort_values(["episode", "t"], ascending=[True, False]), USUAL),
    ):
        table, _ = run(source, *options, *span)
        assert list(table)[:5] == ["episode", *MEASURES]
        assert_equals(table, phi_r(x[:, 10:121]))


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d %H:%M:%S.%f+01:00", "%T.%f"])
def test_dates_and_times_of_day_are_a_clock(run, x, frame, form):
    times = pd.Timestamp("2026-03-04 10:00") + pd.to_timedelta(20 * frame.t, "ms")
    table, _ = run(frame.assign(t=times.dt.strftime(form)), *USUAL)
    assert_equals(table, phi_r(x))
    assert (table.last_time - table.first_time == 149 * 20 * 10**6).all()


@pytest.mark.parametrize("name", ["in.npy", "in.npz", "in.mat"])
def test_an_array_with_more_channels_than_steps_needs_its_order_named(run, x, tmp_path, name):
    path = tmp_path / name
    save = {"in.npy": lambda p, g: np.save(p, g), "in.npz": np.savez}.get(name)
    save(path, g=x[0, :, :].T) if save else savemat(path, {"g": x[0].T})
    with pytest.raises(TwinsError, match=r"may be transposed; give --channels-first"):
        run(path)
    assert_equals(run(path, "--channels-first")[0], phi_r(x[0]))
    with pytest.raises(TwinsError, match="4 steps give 3 pairs"):
        run(path, "--time-first")


def test_a_matlab_file_of_version_7_3_is_refused_with_the_way_to_save_it(run, tmp_path):
    header = b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM"
    (tmp_path / "in.mat").write_bytes(header.ljust(512, b"\0") + b"\x89HDF\r\n\x1a\n")
    with pytest.raises(TwinsError, match=r"v7\.3 format.*'-v7'"):
        run(tmp_path / "in.mat")


@pytest.mark.parametrize("name", ["in.csv.gz", "in.xlsx", "in.npz", "in.mat"])
def test_a_packed_file_is_refused_if_cut_or_past_the_limit(run, tmp_path, monkeypatch, name):
    zeros, path = pd.DataFrame(np.zeros((1000, 4)), columns=CHANNELS), tmp_path / name
    {
        "in.csv.gz": lambda: zeros.to_csv(path),
        "in.xlsx": lambda: zeros.to_excel(path),
        "in.npz": lambda: np.savez_compressed(path, g=zeros),
        "in.mat": lambda: savemat(path, {"g": zeros.to_numpy()}, do_compression=True),
    }[name]()
    with monkeypatch.context() as patch:
        patch.setattr(signal_table, "MAX_UNPACKED", 15_000)
        with pytest.raises(TwinsError, match="unpacks to more than the limit of 15,000 bytes"):
            run(path, "--columns", "g_*")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(TwinsError, match="is not a whole"):
        run(path, "--columns", "g_*")


def test_endless_blank_lines_and_a_far_cell_are_refused(run, tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "MAX_LINES", 1000)
    (tmp_path / "in.gz").write_bytes(gzip.compress(b"g_0,g_1" + b"\n" * 2000))
    pd.DataFrame({"g_0": [1]}).to_excel(tmp_path / "in.xlsx", startrow=10**6, startcol=16_000)
    for name, unit in (("in.gz", "lines"), ("in.xlsx", "cells")):
        with pytest.raises(TwinsError, match=f"limit of .* {unit}"):
            run(tmp_path / name, "--columns", "g_*")


@pytest.fixture
def white():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(600, 4)), columns=CHANNELS)


def at_levels(white, length, spread=2):
    levels = np.random.default_rng(1).normal(0, spread, (len(white) // length, 4))
    return white + np.repeat(levels, length, axis=0)


STEP = np.arange(600)
BREAKS = {
    "a reset": {"t": STEP % 100},
    "a pause": {"t": STEP + STEP // 100 * 30},
    "one lost step": {"t": STEP + STEP // 100},
    "a label": {"Episode": STEP // 100, "t": STEP},
    "a counter": {"frame": STEP % 100},
    "a running number": {"block": STEP // 100 * 10, "t": STEP},
}


@pytest.mark.parametrize("spread", [1, 1000])
@pytest.mark.parametrize("columns", BREAKS.values(), ids=BREAKS)
def test_a_new_level_after_a_break_is_no_memory(run, white, columns, spread):
    table, _ = run(at_levels(white, 100, spread).assign(**columns), "--columns", "*")
    centred = white - white.groupby(STEP // 100).transform("mean")
    assert_equals(table, phi_r(centred, segments=STEP // 100))
    assert table.phi_r[0] < 0.02


def test_levels_that_cannot_be_taken_away_are_refused(run, white):
    frame = at_levels(white, 6).assign(t=STEP % 6)
    with pytest.raises(TwinsError, match=r"100 stretches .* lie at different levels"):
        run(frame, *USUAL[:2])
    table, _ = run(frame, *USUAL[:2], "--time", "t", "--as-is")
    assert_equals(table, phi_r(frame[CHANNELS], segments=STEP // 6))


@pytest.mark.parametrize("clock", ["none", "copied", "running"])
@pytest.mark.parametrize("times", [1.25, 2, 5])
def test_a_repeated_row_counts_once(run, white, times, clock):
    rows = (np.arange(600 * times) / times).astype(int)
    time = {"none": {}, "copied": {"t": rows}, "running": {"t": range(len(rows))}}[clock]
    assert_equals(run(white.loc[rows].assign(**time), *USUAL[:2])[0], phi_r(white))


def test_coarse_rows_that_are_held_now_and_then_count_once(run, white):
    coarse = white.round(1)
    held = coarse.loc[np.repeat(STEP, np.random.default_rng(1).integers(1, 4, 600))]
    assert_equals(run(held, *USUAL[:2])[0], phi_r(coarse))


def test_doubled_rows_of_few_values_keep_their_own_repeats(run, white):
    signs = np.sign(white)
    assert_equals(run(signs.loc[np.arange(1200) // 2], *USUAL[:2])[0], phi_r(signs))


def test_a_slower_channel_that_is_held_is_refused_by_name(run, white):
    frame = white.assign(g_2=white.g_2[STEP // 3].to_numpy())
    with pytest.raises(TwinsError, match="channel 'g_2' holds each value"):
        run(frame, *USUAL[:2])
    assert_equals(run(frame, *USUAL[:2], "--as-is")[0], phi_r(frame))


@pytest.mark.parametrize(
    "change",
    [
        lambda w: w.cumsum().round(),
        lambda w: w.clip(lower=0),
        lambda w: (w.cumsum() % 8 > 4) * 1,
        lambda w: w.mul(STEP // 15 % 2, axis=0).cumsum(),
        lambda w: pd.DataFrame(lfilter([1], [1, -0.9], w > 2, axis=0), columns=CHANNELS),
    ],
    ids=["coarse", "clipped", "binary", "stop and go", "decaying"],
)
def test_a_signals_own_repeats_and_slopes_are_kept(run, white, change):
    assert_equals(run(change(white), *USUAL[:2])[0], phi_r(change(white)))


COUNTERS = {
    "t": STEP,
    "Unnamed: 0": STEP,
    "left": 600 - STEP,
    "ms": np.round(STEP / 0.75),
    "received": 1.7e9 + 0.01 * (STEP + np.random.default_rng(0).uniform(-0.4, 0.4, 600)),
    "trial": STEP,
    "events": np.random.default_rng(0).poisson(0.7, 600).cumsum(),
    "irregular": np.random.default_rng(0).exponential(1, 600).cumsum(),
}


@pytest.mark.parametrize("name", COUNTERS)
def test_a_counter_is_no_channel(run, white, name):
    frame = white.assign(**{name: COUNTERS[name]})
    assert_equals(run(frame, "--columns", "*")[0], phi_r(white))
    assert_equals(run(frame, "--columns", "*", "--as-is")[0], phi_r(frame))


def test_agents_whose_rows_take_turns_are_refused(run, white):
    with pytest.raises(TwinsError, match="--by agent"):
        run(white.assign(agent=STEP % 2), *USUAL[:2])


def test_episodes_with_distinct_times_are_not_woven_together(run, x, frame):
    table, _ = run(frame[CHANNELS].assign(t=frame.t + frame.episode / 2), *USUAL[:2])
    assert_equals(table, phi_r(x.reshape(-1, 4), segments=frame.episode))


@pytest.mark.parametrize("name", ["ms", "received"])
def test_rounding_and_jitter_change_no_result_and_no_control(run, white, name):
    clean, _ = run(white.cumsum().assign(t=STEP), *USUAL[:2], "--time", "t", draws=2)
    table, _ = run(white.cumsum().assign(t=COUNTERS[name]), *USUAL[:2], "--time", "t", draws=2)
    pd.testing.assert_frame_equal(*(t.filter(regex="^(?!.*_time)") for t in (table, clean)))


def test_many_gaps_neither_lift_the_shuffle_nor_lower_the_other_controls(run):
    x = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(6000, 4)), axis=0)
    frame = pd.DataFrame(x, columns=CHANNELS).assign(t=range(6000))
    row = run(frame[frame.t % 10 < 4], *USUAL[:2], "--time", "t", draws=5)[0].iloc[0]
    # Independent AR(1) parts: Φr is the information that one part has on its own next step.
    expected = -np.log(1 - 0.9**2) / 2
    assert row.n_segments == 600
    assert row.shuffle_mean < 0.02
    assert [row.phi_r, row.shift_mean, row.phase_mean] == pytest.approx([expected] * 3, abs=0.08)


def test_options_reach_the_estimator_and_the_redundancy_is_named(run, x, frame):
    table, said = run(frame, *USUAL, "--lag", 2, "--redundancy", "ccs", "--part", "g_[01]")
    assert_equals(table, phi_r(x, lag=2, redundancy="ccs", partition=np.arange(4) < 2))
    assert table[["redundancy", "part_a"]].iloc[0].tolist() == ["ccs", "g_0; g_1"]
    assert "ccs redundancy" in said


def test_controls_stand_beside_phi_r_by_default_whatever_the_other_rows(run, frame):
    table, said = run(frame, *USUAL, draws=None)
    assert (table.shuffle_mean < 0.1).all()
    assert (table.phase_mean > 0.2).all()
    assert f"same spectra give {table.phase_mean.mean():.3f}" in said
    assert f"deviation of {table.flipped_sd.mean():.3f}" in said
    assert "unequal" not in said
    alone, _ = run(frame[frame.episode == 1], *USUAL, draws=None)
    pd.testing.assert_series_equal(alone.iloc[0], table.iloc[1], check_names=False)


@pytest.mark.parametrize(
    ("second_start", "told"),
    [(0, "goes back"), (149, "stands still"), (151, "has a gap")],
)
def test_no_steps_are_paired_across_a_break_in_time(run, x, frame, second_start, told):
    frame["t"] += frame.episode * second_start + 1_700_000_000_000_000_000
    table, said = run(frame, "--columns", "g_*", "--time", "t")
    assert_equals(table, phi_r(x.reshape(-1, 4), segments=frame.episode))
    assert told in said
    assert "at row 152" in said


def test_without_a_clock_a_blank_row_is_a_break_and_the_user_is_told(run, x, frame):
    lines = frame[CHANNELS].to_csv(index=False).splitlines()
    table, said = run("\n".join([*lines[:151], ",,,,,", *lines[151:]]), "--columns", "g_*")
    assert_equals(table, phi_r(x.reshape(-1, 4), segments=frame.episode))
    assert "A blank row or a second header interrupts the rows at row 153" in said


def test_a_missing_value_is_named_or_on_request_is_a_gap(run, x, frame):
    frame.loc[40, "g_2"] = np.nan
    with pytest.raises(TwinsError, match="row 42: channel 'g_2' is missing"):
        run(frame, *USUAL)
    assert_equals(run(frame, *USUAL, "--after", 40)[0], phi_r(x[:, 41:]))
    table, _ = run(frame, *USUAL, "--skip-missing")
    assert_equals(table[:1], phi_r(np.delete(x[0], 40, 0), segments=np.arange(149) >= 40))


def test_windows_are_equal_and_never_span_a_gap(run, x, frame):
    table, _ = run(frame.drop(index=70)[:149], *USUAL, "--window", 50, "--step", 20)
    assert table.first_time.tolist() == [0, 20, 71, 91]
    assert_equals(table, phi_r([x[0, t : t + 50] for t in table.first_time]))


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda f: f[:-30], "unequal lengths, from 119 to 149"),
        (lambda f: f[:155], "empty for episode 1: too few steps"),
        (lambda f: f[:50], "fewer than 100 pairs"),
        (lambda f: f.assign(g_1=f.g_1 * f.episode), "constant: 'g_1'"),
        (lambda f: f.assign(g_4=2 * f.g_1), "'g_1' and 'g_4' are copies"),
        (lambda f: f.assign(g_1=f.g_1 + 1e6 * (f.index == 20)), "deviations out at row 22"),
        (lambda f: f.assign(g_4=f.t**2), "'g_4' only rises"),
        (lambda f: f.assign(t=f.t * (1 + f.episode)), "lags are not comparable"),
        (lambda f: f.assign(**f[CHANNELS].mul(f.t < 90, axis=0)), "at rest"),
        (lambda f: f.sample(frac=1, random_state=0).assign(t=range(300), episode=0), "arbitrary"),
    ],
)
def test_each_hazard_is_told_only_when_it_is_there(run, frame, change, told):
    assert told not in run(frame, *USUAL)[1]
    assert told in run(change(frame), *USUAL)[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f[:5], "5 steps give 4 pairs"),
        (lambda f: f[:0], "no rows"),
        (lambda f: f.drop(columns=CHANNELS[1:]), "'g_0' is the only channel"),
        (lambda f: f.drop(columns="t"), "no column 't' for --time"),
        (lambda f: f.rename(columns={"g_1": "g_0"}), "two columns are named 'g_0'"),
        (lambda f: f.sample(frac=1, random_state=0).assign(episode=0), "agents apart with --by"),
        (lambda f: f.assign(t="03/04/2026"), "row 2: the clock 't' is '03/04/2026'"),
        (lambda f: f.assign(g_1="high"), "row 2: 'g_1' is 'high'"),
        (lambda f: f.assign(g_1="1,234"), "decimals or thousands"),
        (lambda f: f.assign(episode=["a", "A"] * 150), "differ only in spelling"),
        (lambda f: f.to_csv(index=False) + "1,2,3\n", "row 302: there are 3 values"),
        (lambda f: f.to_csv() + "Total,1,2,3,4,1,150\n", "row 302: 'Total' is a summary"),
        (lambda f: f.to_csv(index=False, header=False), "column names"),
    ],
)
def test_a_table_that_cannot_be_read_for_sure_is_refused(run, frame, change, message):
    with pytest.raises(TwinsError, match=message):
        run(change(frame), *USUAL)


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_parquet_keeps_the_types_of_its_columns(run, x, frame, tmp_path, zone):
    path, start = tmp_path / "in.parquet", pd.Timestamp("2026-03-04 10:00:00.000000001", tz=zone)
    frame.assign(t=start + pd.to_timedelta(frame.t, "s"), h=[[0.5]] * 300, c=start).to_parquet(path)
    table, _ = run(path, *USUAL)
    assert_equals(table, phi_r(x))
    assert table.first_time.tolist() == [start.value] * 2
    for name in "hc":
        with pytest.raises(TwinsError, match=f"'{name}' holds"):
            run(path, *USUAL, "--columns", name)


def test_pickles_and_cut_files_are_refused(run, x, frame, tmp_path):
    np.save(tmp_path / "objects.npy", x.astype(object))
    np.save(tmp_path / "cut.npy", x)
    frame.to_parquet(tmp_path / "cut.parquet")
    for path in tmp_path.glob("cut.*"):
        path.write_bytes(path.read_bytes()[:-100])
    for name in ("objects.npy", "cut.npy", "cut.parquet"):
        with pytest.raises(TwinsError, match="is not a whole"):
            run(tmp_path / name, "--columns", "*")


def test_input_beyond_the_limit_is_refused(run, frame, monkeypatch):
    monkeypatch.setattr(signal_table, "MAX_VALUES", 1000)
    with pytest.raises(TwinsError, match="limit of 1,000 values"):
        run(frame, *USUAL)


def test_groups_combine_and_an_empty_result_costs_no_digit_of_the_times(run, x, frame, tmp_path):
    start = 1_700_000_000_000_000_001
    frame = frame.assign(seed=1 * (frame.index >= 295), t=frame.t + start)
    table, _ = run(frame, "--by", "seed", *USUAL)
    assert table[["seed", "episode"]].to_numpy().tolist() == [[0, 0], [0, 1], [1, 1]]
    assert_equals(table[1:2], phi_r(x[1, :145]))
    assert f",149,1,{start},{start + 149}," in (tmp_path / "out.csv").read_text(encoding="utf-8")


def test_labels_stay_text_in_a_spreadsheet(run, frame):
    table, _ = run(frame.assign(episode=np.repeat(["=1+1", "007"], 150)), *USUAL)
    assert table.episode.tolist() == ["'=1+1", "007"]


def test_the_same_results_may_be_written_again_and_different_ones_never(run, frame, tmp_path):
    figure = tmp_path / "phi.svg"
    for _ in range(2):
        run(frame, *USUAL, "--figure", figure, draws=2, keep=True)
    before = figure.read_text(encoding="utf-8")
    assert "pointwise redundancy" in before
    with pytest.raises(TwinsError, match="different results"):
        run(frame, *USUAL, "--lag", 2, keep=True)
    with pytest.raises(TwinsError, match="different figure"):
        run(frame, *USUAL, "--lag", 2, "--figure", figure)
    assert figure.read_text(encoding="utf-8") == before
    assert not (tmp_path / "out.csv").exists()
