"""`twins replicate perspective`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ros2_twins.errors import TwinsError
from ros2_twins.replication.perspective.plan import FULL, QUICK, FollowUp
from ros2_twins.report.terminal import interval, number, print_table, say

if TYPE_CHECKING:
    import pandas as pd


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
    from ros2_twins.replication.perspective import page, statistics, study
    from ros2_twins.replication.perspective.store import SETTINGS, Store
    from ros2_twins.report.outputs import write_together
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
        texts["report.html"] = page.render(episodes, summary, tests, seed, size)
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
