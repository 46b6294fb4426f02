"""`twins replicate synthetic` and `twins replicate perspective`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ros2_twins.errors import TwinsError
from ros2_twins.files import already_holds, write_together
from ros2_twins.replication.perspective.sizes import FULL, QUICK, FollowUp
from ros2_twins.report.terminal import interval, number, print_table, say

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    help="Run a paper's own experiment, beside its published figures.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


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
    refusal = "already holds different results; choose another --out"
    for name, text in tables.items():
        already_holds(out / name, text.encode(), refusal)
    write_together(out, tables)

    say(f"Synthetic study: {anchors:,} anchors, a reference of {reference_anchors:,}, seed {seed}.")
    _print_recovery(result.estimands)
    _print_coverage(result.estimands[result.estimands["contrast"] != AUDIT])
    say(
        "Table 5 is from J. A. Genova, Perceptual Twins Replication Kit v1.0, "
        "doi:10.5281/zenodo.21908918, CC BY 4.0. It has other random draws and percentile "
        "intervals. Ours allow for a rare loss: 95%, and 90% for delta_exec_eq."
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


@app.command()
def perspective(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for checkpoints and results.")],
    quick: Annotated[bool, typer.Option("--quick", help="A first look, far smaller.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="Keys every draw.")] = 0,
    follow_up: Annotated[
        list[FollowUp] | None,
        typer.Option(case_sensitive=False, help="Add a follow-up. Give it once for each."),
    ] = None,
    margin: Annotated[float, typer.Option(help="A change below this, in nats, is none.")] = 0.1,
) -> None:
    """Train and analyse the perspective agents, beside the paper. Run it again to resume."""
    from importlib.util import find_spec

    if missing := [name for name in ("torch", "gymnasium") if not find_spec(name)]:
        raise TwinsError(f"this needs {missing[0]}; in the checkout, run `pip install '.[neural]'`")
    if not 0 < margin < float("inf"):
        raise TwinsError(f"--margin must be a positive number, not {margin}")

    from ros2_twins.analysis.tables import csv_text
    from ros2_twins.progress import progress
    from ros2_twins.replication.perspective import report_page, statistics, study
    from ros2_twins.replication.perspective.store import SETTINGS, Store
    from ros2_twins.study.folder import locked, require_run_or_empty

    size = QUICK if quick else FULL
    require_run_or_empty(out, SETTINGS)
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        try:
            episodes = study.run(Store(out, seed, size), seed, size, follow_up or (), progress)
        except KeyboardInterrupt:
            typer.echo("twins: interrupted; run the same command to resume.", err=True)
            raise typer.Exit(130) from None
        summary, tests = statistics.summarise(episodes), statistics.contrasts(episodes, margin)
        tables = {"episodes": episodes, "summary": summary, "tests": tests}
        texts = {f"{name}.csv": csv_text(table) for name, table in tables.items()}
        texts["report.html"] = report_page.render(episodes, summary, tests, seed, size)
        write_together(out, texts)

    _print(summary, tests)
    if quick:
        say("This is a quick look, far smaller than the paper's. Do not expect its figures.")
    typer.echo(f"Report: {(out / 'report.html').resolve()}")


def _print(summary: "pd.DataFrame", tests: "pd.DataFrame") -> None:
    rows = [
        (
            f"{row['cohort']} {row['measure']}",
            *(number(row[column]) for column in ("mean", "sd")),
            f"{row['published_mean']:g}",
            f"{row['gap_se']:+.1f}",
        )
        for row in summary.dropna(subset="published_mean").to_dict("records")
    ]
    print_table(("Measure", "Mean", "SD", "Published", "Gap/SE"), rows)
    say("Nats, with the pointwise redundancy. SD is between seeds.")
    typer.echo()
    checks = tests.contrast.str.startswith("downward_change") | tests.contrast.str.endswith("phase")
    changes = [
        (row["contrast"], number(row["estimate"]), interval(row["ci_low"], row["ci_high"]))
        for row in tests[checks & (tests.cohort == "trained")].to_dict("records")
    ]
    print_table(("Trained agents", "Estimate", "95% over seeds"), changes)
