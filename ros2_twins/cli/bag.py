"""`twins bag`."""

import json
import sys
import time
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ros2_twins.errors import TwinsError

if TYPE_CHECKING:
    from ros2_twins.bags.reader import Reader

app = typer.Typer(
    help="Inspect, export and repair any ROS 2 bag, with no ROS installed.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
Bag = Annotated[
    Path, typer.Argument(metavar="BAG", help="A bag's folder, or one .mcap or .db3 file.")
]
Msg = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="A package or .msg file, for types the bag lacks. Repeatable."),
]
CLOCK_HELP = "header, receive, or auto: header stamps wherever they are sound."
_PROGRESS_S, _SHOWN_LOSSES = 5, 20


@app.command()
def info(
    bag: Bag,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    msg: Msg = None,
) -> None:
    """Read every message, and show topics, counts, rates, gaps, clocks and damage."""
    from ros2_twins.bags.summary import summarise
    from ros2_twins.report.terminal import print_table

    summary = summarise(open_bag(bag, msg))
    if as_json:
        typer.echo(json.dumps(asdict(summary), indent=2))
        return
    files = f"{len(summary.files)} file{'s' * (len(summary.files) > 1)}"
    typer.echo(f"{bag}: {summary.count} messages over {summary.duration_s:.3f} s, in {files}")
    rows = [
        (
            _one_line(name),
            _one_line(topic.type.replace("/msg/", "/")),
            str(topic.count),
            "" if topic.rate_hz is None else f"{float(f'{topic.rate_hz:.4g}'):g}",
            "n/a" if topic.gaps is None else str(topic.gaps),
            "" if topic.longest_step_s is None else f"{topic.longest_step_s:.4g} s",
            topic.clock or "",
        )
        for name, topic in summary.topics.items()
    ]
    header = ("Topic", "Type", "Count", "Mean Hz", "Gaps", "Longest step", "Clock")
    print_table(header, rows, left=(0, 1, 6))
    tell("Caution", summary.cautions)
    tell("Damage", summary.damage)
    if not summary.damage:
        typer.echo("No damage was found.")


@app.command()
def export(
    bag: Bag,
    topic: Annotated[str, Option("--topic", metavar="TOPIC", help="Such as /joint_states.")],
    out: Annotated[
        Path,
        Option(metavar="FILE", help="A .csv or .parquet; for images also .mp4, .avi or a folder."),
    ],
    clock: Annotated[str, Option(metavar="NAME", help=CLOCK_HELP)] = "auto",
    msg: Msg = None,
) -> None:
    """Write one topic as a table, as PNG files or as a video."""
    from ros2_twins.bags.clocks import NAMES
    from ros2_twins.bags.export import TABLES, export_table

    reader, ending = open_bag(bag, msg), out.suffix.lower()
    if ending in TABLES:
        done, what = export_table(reader, topic, out, clock), f"rows to {out}"
    else:
        from ros2_twins.bags.pictures import VIDEOS, export_pictures, export_video

        if ending in VIDEOS:
            done = export_video(reader, topic, out, clock)
            what = f"frames to {out}, and their times to {out}.csv"
        elif ending[1:].isalpha() and not out.is_dir():
            raise TwinsError(
                f"--out is {out}; it must end in .csv, .parquet, .mp4 or .avi, or be a folder for "
                "PNG files"
            )
        else:
            done = export_pictures(reader, topic, out, clock)
            what = f"images to {out}, and their times to {out / 'frames.csv'}"
    typer.echo(f"Wrote {done.count} {what}. time_ns holds {NAMES[done.clock]}.")
    tell("Caution", done.cautions, err=True)
    tell("Damage", reader.losses or (), err=True)


@app.command()
def repair(
    bag: Bag,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the copy.")],
    msg: Msg = None,
) -> None:
    """Copy whatever is whole into a new MCAP bag, and say what was lost."""
    from ros2_twins.bags import repair
    from ros2_twins.bags.commands import playback_cautions

    reader = open_bag(bag, msg)
    typer.echo(f"Wrote {repair.repair(reader, out)} messages to {out}.")
    tell("Damage", reader.losses or (), err=True)
    tell("Caution", playback_cautions(reader.topics), err=True)
    if not reader.losses:
        typer.echo("The files of the original showed no damage.")


def open_bag(bag: Path, msg: list[Path] | None) -> "Reader":
    """A reader that steps over damage, and shows progress once the work is long."""
    from ros2_twins.bags.reader import Reader

    reader, due = Reader(bag, [], msg or ()), time.monotonic() + _PROGRESS_S

    def show(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + _PROGRESS_S
            print(f"Messages {done}" + f"/{total}" * (total >= done), file=sys.stderr, flush=True)

    reader.progress = show
    return reader


def tell(kind: str, sentences: Iterable[object], *, err: bool = False) -> None:
    sentences = list(sentences)
    shown = sentences[:_SHOWN_LOSSES] if kind == "Damage" else sentences
    for sentence in shown:
        typer.echo(f"{kind}: {_one_line(str(sentence))}", err=err)
    if more := len(sentences) - len(shown):
        typer.echo(f"{kind}: {more} more, which `twins bag info --json` lists", err=err)


def _one_line(text: str) -> str:
    """A name from a bag keeps to its line, so that it cannot pass for a line of ours."""
    return text if text.isprintable() else repr(text)[1:-1]
