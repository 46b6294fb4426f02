"""`twins replicate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ros2_twins.cli.perspective import perspective
from ros2_twins.errors import TwinsError
from ros2_twins.report.outputs import write_together
from ros2_twins.report.terminal import interval, number, print_table, say

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    help="Run a paper's own experiment, beside its published figures.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.command()(perspective)


@app.command()
def synthetic(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the results.")],
    seed: Annotated[int, typer.Option(min=0, help="The paper's by default.")] = 20260805,
    anchors: Annotated[int, typer.Option(min=2, max=20_000, help="Size of the study.")] = 600,
    reference_anchors: Annotated[
        int, typer.Option(min=1000, max=400_000, help="Size of the independent reference run.")
    ] = 20_000,
) -> None:
    """The synthetic study of Perceptual Twins, section 5.7, beside its Table 5."""
    from ros2_twins.analysis.estimands import AUDIT
    from ros2_twins.analysis.tables import csv_text
    from ros2_twins.replication.synthetic import replicate

    if out.is_file():
        raise TwinsError(f"{out} is a file; give --out a folder")
    result = replicate(seed, anchors, reference_anchors)
    tables = {f"{name}.csv": csv_text(table) for name, table in vars(result).items()}
    for name, text in tables.items():
        if (path := out / name).exists() and path.read_bytes() != text.encode():
            raise TwinsError(f"{path} already holds different results; choose another --out")
    write_together(out, tables)

    say(f"Synthetic study: {anchors:,} anchors, a reference of {reference_anchors:,}, seed {seed}.")
    _print_recovery(result.estimands)
    _print_coverage(result.estimands[result.estimands["contrast"] != AUDIT])
    say(
        "Table 5 is from J. A. Genova, Perceptual Twins Replication Kit v1.0, "
        "doi:10.5281/zenodo.21908918, CC BY 4.0. It has other random draws and percentile "
        "intervals. Ours are studentised: 95%, and 90% for delta_exec_eq."
    )
    typer.echo()
    _print_readings(result.sensitivity[result.sensitivity["contrast"] != AUDIT])
    typer.echo(f"Wrote {', '.join(tables)} in {out}")


def _print_recovery(table: "pd.DataFrame") -> None:
    rows = []
    for row in table.to_dict("records"):
        for name, source, prefix in (
            (f"{row['endpoint']} {row['contrast']}", "this run", ""),
            ("", "Table 5", "published_"),
        ):
            value, low, high, reference = (
                row[prefix + column] for column in ("estimate", "ci_low", "ci_high", "reference")
            )
            covered = "yes" if low <= reference <= high else "no" if low <= high else "n/a"
            rows.append(
                (name, source, number(value), interval(low, high), number(reference), covered)
            )
    header = ("Contrast", "Source", "Estimate", "Interval", "Reference", "Covered")
    print_table(header, rows, left=(0, 1, 5))


def _print_coverage(table: "pd.DataFrame") -> None:
    names = table["endpoint"] + " " + table["contrast"]
    missed = names[~table["covered"].fillna(False)]
    which = f"; not covered: {', '.join(missed)}" if len(missed) else ""
    say(
        f"{len(table) - len(missed)} of {len(table)} intervals cover their reference{which}. "
        "Six 95% intervals all cover in only about three runs of four."
    )
    for note, rows in names.groupby(table["note"]):
        if note:
            say(f"{', '.join(rows)}: {note}.")


def _print_readings(table: "pd.DataFrame") -> None:
    say(
        "The references under other readings of the text (Monte Carlo standard errors up to "
        f"{number(table['reference_se'].max())}):"
    )
    rows = [
        (str(reading), *map(number, values["reference"]))
        for reading, values in table.groupby("reading", sort=False)
    ]
    print_table(("Reading", "Y_R tag", "select", "couple", "Y_F tag", "select", "couple"), rows)
