"""The command that writes a first experiment."""

from pathlib import Path
from typing import Any

import click

from gridsearch.cli import options
from gridsearch.core.errors import InputError


@click.command()
@click.argument("data", type=options.path, nargs=-1)
@click.option("-o", "--output", type=options.path, default="experiment.toml", help="The file to write.")
@click.option("--samples", type=options.path, multiple=True, help="A sample sheet with the labels; one for each DATA.")
@click.option("--label", help="The column or characteristic that holds the classes.")
@click.option(
    "--annotations", type=options.path, multiple=True, help="A table of the gene of each probe or transcript."
)
@click.option("--test", type=options.path, metavar="DATA2", help="An external cohort to test on.")
@click.option("--test-samples", type=options.path, help="Its sample sheet.")
@click.option("--test-annotations", type=options.path, help="Its table of genes.")
@options.reading
def init(data: tuple[Path, ...], output: Path, **keys: Any) -> None:
    """Write a starter experiment, for DATA or for a bundled set.

    DATA is a file, or a folder with one file for each sample. Several files are cohorts, each left out in turn.
    """
    if output.exists():
        raise InputError(f"{output} exists, and is left as it is. Name another file with -o.")
    from gridsearch.cli.starter import starter_experiment

    given = {key: value for key, value in keys.items() if value is not None}
    text = starter_experiment(data, output.absolute().parent, **given)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(text, encoding="utf-8")
    click.echo(f"Wrote {output}. Read it, then: gridsearch run {output}")


COMMANDS = [init]
