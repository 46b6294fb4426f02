"""`twins phi`."""

import math
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ros2_twins.cli.bag import CLOCK_HELP, Msg, open_bag, tell
from ros2_twins.errors import TwinsError
from ros2_twins.files import already_holds

if TYPE_CHECKING:
    import pandas as pd

    from ros2_twins.bags.reader import Reader
    from ros2_twins.phi.signals.table import Selection, Signals

_SHOWN_ROWS = 20
_NOT_CSV = (".parquet", ".npy", ".npz", ".mat", ".xlsx", ".gz")
_QUIET_VALUES = 500_000


def phi(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT", help="A CSV, .xlsx, Parquet, .npy, .npz or .mat file, or a bag."
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="CSV file for the results.")],
    columns: Annotated[
        list[str] | None, Option(metavar="GLOB", help="The channels, such as 'g_*'. Repeatable.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="One result for each value. Repeatable.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="The clock [a column such as t or time].")
    ] = None,
    after: Annotated[str | None, Option(metavar="T", help="Keep rows with time > T.")] = None,
    until: Annotated[str | None, Option(metavar="T", help="Keep rows with time <= T.")] = None,
    max_gap: Annotated[
        str | None, Option(metavar="T", help="Longest step that is no gap [found from the clock].")
    ] = None,
    skip_missing: Annotated[
        bool, Option("--skip-missing", help="Treat a row with a missing value as a gap.")
    ] = False,
    as_is: Annotated[
        bool, Option("--as-is", help="Keep counters, held samples and levels; guess no clock.")
    ] = False,
    channels_first: Annotated[
        bool | None, Option("--channels-first/--time-first", help="The order of an array's axes.")
    ] = None,
    window: Annotated[int | None, Option(min=2, help="One result for each so many steps.")] = None,
    step: Annotated[int | None, Option(min=1, help="Steps between windows [--window].")] = None,
    part: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Force these channels into one part.")
    ] = None,
    lag: Annotated[int, Option(min=1, help="Steps from past to next.")] = 1,
    redundancy: Annotated[
        str, Option(metavar="NAME", help="pointwise, mmi, ccs, mmi-binary or ccs-binary.")
    ] = "pointwise",
    draws: Annotated[
        int | None,
        Option(min=0, max=10_000, help="Draws of each control [20, fewer for a large input]."),
    ] = None,
    seed: Annotated[int, Option(min=0, help="Seed of the controls.")] = 0,
    figure: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw a .png, .svg or .pdf.")
    ] = None,
    topic: Annotated[
        list[str] | None, Option("--topic", metavar="TOPIC", help="Of a bag. Repeatable.")
    ] = None,
    rate: Annotated[
        float | None, Option(metavar="HZ", help="Of a bag's rows [the slowest signal's samples].")
    ] = None,
    max_age: Annotated[
        float | None, Option(metavar="SECONDS", help="An older sample is a gap [1.5 steps].")
    ] = None,
    clock: Annotated[str | None, Option(metavar="NAME", help=f"Of a bag: {CLOCK_HELP}")] = None,
    msg: Msg = None,
) -> None:
    """Measure integrated information (Φr) in a table of signals or a bag, beside surrogates.

    A row is a step and a column is a channel. The limits are 1,000 channels and 50 million values.
    """
    from ros2_twins.bags.metadata import is_bag
    from ros2_twins.phi.redundancy import check_redundancy
    from ros2_twins.phi.signals.episode_rows import Plan, measure
    from ros2_twins.phi.signals.episodes import Cut, cut_episodes
    from ros2_twins.phi.signals.read import read_signals
    from ros2_twins.phi.signals.remarks import cautions
    from ros2_twins.phi.signals.table import Selection, some
    from ros2_twins.progress import progress
    from ros2_twins.report.terminal import say

    check_redundancy(redundancy)
    _check_outputs(out, figure)
    cut = Cut(
        _time("--after", after), _time("--until", until), _time("--max-gap", max_gap),
        skip_missing, window, step, as_is,
    )  # fmt: skip
    if step is not None and window is None:
        raise TwinsError("--step needs --window")
    if cut.max_gap is not None and cut.max_gap <= 0:
        raise TwinsError(f"--max-gap is {max_gap}; it must be above 0")

    selection, method = Selection(columns or (), by or (), time, as_is, channels_first), ""
    first: list[str] = []
    if is_bag(source) or topic:
        if max_gap is not None:
            raise TwinsError("--max-gap is for tables; in a bag, --max-age says what is a gap")
        if time is None and (after, until) != (None, None):
            raise TwinsError("--after and --until need their unit: --time elapsed_s or time_ns")
        for path in filter(None, (out, figure)):
            if path.resolve().is_relative_to(source.resolve()):
                raise TwinsError(f"{path} must lie outside {source}, which is never modified")
        signals, method, first = _from_bag(
            open_bag(source, msg), topic or [], selection, rate, max_age, clock or "auto"
        )
        cut = replace(cut, max_gap=math.inf)  # the alignment has found the gaps
    elif (rate, max_age, clock) != (None, None, None) or msg:
        raise TwinsError(f"--rate, --max-age, --clock and --msg are for bags; {source} is a table")
    else:
        signals = read_signals(source, selection)
    if signals.time is None and (after, until, max_gap) != (None, None, None):
        raise TwinsError("--after, --until and --max-gap need --time, the column that they are in")
    signals, episodes, timing = cut_episodes(signals, cut)
    size = sum(len(episode.index) for episode in episodes) * len(signals.channels)
    slow = size * max(1, (draws or 0) // 20) > _QUIET_VALUES
    with progress("Φr", len(episodes)) if slow else nullcontext(lambda: None) as advance:
        table = measure(signals, episodes, Plan(redundancy, lag, part or (), draws, seed), advance)
    told = [*first, *cautions(signals, cut, episodes, timing, table)]
    _write(table.assign(alignment=method) if method else table, out, figure)

    summary = "medians" if redundancy == "pointwise" else "means"
    say(
        f"Φr of {len(signals.channels)} channels ({some(signals.channels, 4)}) with the "
        f"{redundancy} redundancy at lag {lag}: {summary} over time, in nats."
    )
    if method:
        say(method)
    elif time is None and signals.clock:
        say(f"The clock is {signals.clock!r}.")
    _print(table, list(episodes[0].labels))
    for caution in told:
        say(f"Caution: {caution}")
    typer.echo(f"Wrote {out}" + (f" and {figure}" if figure else ""))


def _from_bag(
    reader: "Reader", topics: list[str], selection: "Selection",
    rate_hz: float | None, max_age_s: float | None, clock: str,
) -> tuple["Signals", str, list[str]]:  # fmt: skip
    """The signals, a sentence on how they were aligned, and the cautions."""
    from ros2_twins.bags.align import align
    from ros2_twins.bags.clocks import NAMES
    from ros2_twins.phi.signals.read import bag_signals, check_selection

    if not topics:
        raise TwinsError(f"name a topic with --topic; `twins bag info {reader.bag}` lists them")
    check_selection(selection)
    aligned = align(reader, topics, selection.columns, rate_hz, max_age_s, clock)
    tell("Damage", reader.losses or (), err=True)
    signals, cautions = bag_signals(str(reader.bag), aligned, topics, selection)
    method = f"Aligned by {NAMES[aligned.clock]}: {aligned.method}."
    return signals, method, [*reader.repairs(), *aligned.cautions, *cautions]


def _time(option: str, text: str | None) -> float | None:
    """Whole numbers stay whole, since nanoseconds since 1970 do not fit a float."""
    if text is None:
        return None
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return int(text) if text.lstrip("+-").isdigit() and abs(value) < 2**63 else value
    raise TwinsError(f"{option} is {text!r}; it must be a number, in the units of --time")


def _check_outputs(out: Path, figure: Path | None) -> None:
    if out.is_dir() or out.suffix.lower() in _NOT_CSV or out == figure:
        raise TwinsError(f"--out is {out}; give it a CSV file of its own, such as phi.csv")
    if out.parent.is_file():
        raise TwinsError(f"{out.parent} is a file, so --out cannot lie inside it")
    if figure and figure.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise TwinsError(f"--figure is {figure}; it must end in .png, .svg or .pdf")


def _write(table: "pd.DataFrame", out: Path, figure: Path | None) -> None:
    """Write both files, or neither if one would replace different results."""
    from ros2_twins.analysis.tables import write_tables

    if figure is None:
        write_tables(out.parent, {out.name: table})
        return
    from ros2_twins.report.phi_figure import as_bytes, phi_figure

    picture = as_bytes(phi_figure(table), figure.suffix.lower()[1:])
    refusal = "already holds a different figure; choose another --figure, or delete it"
    drawn = already_holds(figure, picture, refusal)
    write_tables(out.parent, {out.name: table})
    if not drawn:
        figure.parent.mkdir(parents=True, exist_ok=True)
        try:
            figure.write_bytes(picture)
        except OSError:
            figure.unlink(missing_ok=True)  # half a figure would block the next attempt
            raise


def _print(table: "pd.DataFrame", labels: list[str]) -> None:
    from ros2_twins.analysis.phi import SURROGATES
    from ros2_twins.phi.signals.episode_rows import MEASURES
    from ros2_twins.report.terminal import number, print_table, say

    def name(values: list[object]) -> str:
        text = " ".join(map(str, values))
        return text if text.isprintable() else repr(text)

    draws, count = table.draws.iloc[0], table.phi_r.count()
    kinds = SURROGATES if draws else ()
    values = table[[*MEASURES, *(f"{kind}_mean" for kind in kinds)]]
    rows = [
        (name(table[labels].iloc[k].tolist()) or "all", *map(number, values.iloc[k]))
        for k in range(min(len(table), _SHOWN_ROWS))
    ]
    if len(table) > _SHOWN_ROWS:
        rows.append((f"{len(table) - _SHOWN_ROWS} more", *["..."] * values.shape[1]))
    if count > 1:
        rows.append((f"mean of {count}", *map(number, values.mean())))
    print_table((name(list(labels)), *MEASURES, *kinds), rows)
    if draws:
        say(f"The last three columns are the mean Φr of {draws} surrogates of each kind.")
