"""Arguments that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]


def _read(context: click.Context, parameter: click.Parameter, path: Path) -> Any:
    """Read before any heavy import, so that a mistake in the file shows at once."""
    from gridsearch.experiment.schema import Experiment

    return Experiment.read(path)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


path = click.Path(path_type=Path)
out = click.option("--out", type=path, default="results", metavar="DIR", help="The folder of results.")
experiment = together(click.argument("experiment", metavar="FILE", type=path, callback=_read), out)
threads = click.option("--threads", type=int, metavar="N", help="Run on N threads.  [default: all cores]")
tracking_uri = click.option(
    "--tracking-uri", metavar="URI", help="Where MLflow tracks.  [default: MLFLOW_TRACKING_URI, else DIR/mlflow.db]"
)
running = together(
    threads,
    click.option("--workers", type=int, metavar="N", help="Run on N local processes."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster of this scheduler."),
    click.option(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="On processes or a cluster, fail a method's call that takes longer.  [default: 3600]",
    ),
    tracking_uri,
    click.option("--track/--no-track", default=True, help="Export to MLflow."),
    click.option("--report/--no-report", default=True, help="Write report.html."),
)
annotations = click.option("--annotations", type=path, help="A table of the gene of each probe or transcript.")
reading = together(
    click.option("--values", metavar="NAME", help="The measurement to use, where a sample has several columns."),
    click.option("--collapse", type=click.Choice(["mean", "median", "max", "sum"]), help="Combine a symbol's probes."),
    click.option("--orientation", type=click.Choice(["samples_in_rows", "genes_in_rows"]), help="If it is unclear."),
    click.option("--sample-id", metavar="COLUMN", help="The column that names the samples."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is unclear."),
    click.option("--worksheet", metavar="NAME", help="The worksheet of an Excel file."),
    click.option("--layer", metavar="NAME", help="The layer of an AnnData file."),
)
