"""Commands that freeze a panel and apply it."""

import warnings
from collections.abc import Iterable
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import gridsearch
from gridsearch.cli import options
from gridsearch.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from gridsearch.experiment.schema import Experiment
    from gridsearch.panels import Panel

_GENES_SHOWN = 20
_HEADER = b"sample,predicted,"  # how a file of predictions starts


@click.command()
@options.experiment
@click.option("-o", "--output", type=options.path, required=True, metavar="PANEL", help="The file to write.")
@click.option("--dataset", help="The dataset to train on, if there are several.")
@click.option("--run", metavar="ID", help="Freeze this run instead of the recommended one.")
@click.option("--max-genes", type=int, metavar="N", help="Freeze the pick among the runs of at most N genes.")
@click.option("--shared-with", metavar="DATA", help="Use only genes that this data has too.")
@options.annotations
@options.reading
@click.option("--log-model", is_flag=True, help="Log the panel as an MLflow model.")
@options.tracking_uri
def panel(
    experiment: "Experiment", out: Path, output: Path, log_model: bool, tracking_uri: str | None, **keys: Any
) -> None:
    """Refit the recommended model on all samples, and freeze it."""
    from gridsearch.outputs.console import say, table
    from gridsearch.panels import RESEARCH_ONLY, PanelWarning
    from gridsearch.panels.file import check_replaceable

    check_replaceable(output)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PanelWarning)  # the summary says the same
        made = gridsearch.panel(experiment, out, **_given(keys))
    to_trust = made.save(output)
    for line in made.summary():
        say(line)
    genes = made.genes
    table(genes.columns, genes.head(_GENES_SHOWN).itertuples(index=False))
    if len(genes) > _GENES_SHOWN:
        say(f"and {len(genes) - _GENES_SHOWN:,} more", indent=2)
    if len(made.needs) > len(genes):
        say(f"Its preprocessing looks across genes, so new samples need nearly all of {len(made.needs):,}.")
    trust = "".join(f" --trust {name}" for name in to_trust)
    say(f"Wrote {output}. For new samples: gridsearch predict {output} DATA -o predictions.csv{trust}")
    if log_model:
        say(f"MLflow model: {gridsearch.log_panel(made, out, tracking_uri=tracking_uri)}")
    say(RESEARCH_ONLY, "dim")


@click.command()
@click.argument("file", metavar="PANEL", type=options.path)
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", type=options.path, required=True, metavar="CSV", help="The file to write.")
@click.option("--samples", type=options.path, help="A sample sheet that holds the labels.")
@click.option("--label", help="The column or characteristic that holds the true classes.")
@click.option("--label-pattern", metavar="REGEX", help="Cut the true classes from the sample names, or from --label.")
@click.option("--group", metavar="COLUMN", help="The column that names patients, if it is not found.")
@options.annotations
@options.reading
@click.option("--allow-shift", is_flag=True, help="Predict in spite of a distribution shift.")
@click.option("--trust", multiple=True, metavar="TYPE", help="Let the panel load this type, or FILE.py:Name.")
def predict(
    file: Path, data: tuple[str, ...], output: Path, label_pattern: str | None, trust: tuple[str, ...], **keys: Any
) -> None:
    """Predict new samples' classes with a panel. For research, not diagnosis."""
    _check_replaceable(output, [file, *data, keys["samples"], keys["annotations"]])
    from gridsearch.core.csv import write_csv
    from gridsearch.outputs.console import say
    from gridsearch.panels import RESEARCH_ONLY, PanelWarning

    if label_pattern:
        keys["label"] = {"pattern": label_pattern, "column": keys["label"]}
    loaded = gridsearch.load_panel(file, trust=trust)
    with warnings.catch_warnings(record=True) as cautions:
        warnings.simplefilter("always", PanelWarning)
        predictions = loaded.predict(data[0] if len(data) == 1 else list(data), **_given(keys))
    write_csv(predictions, output.expanduser())
    for line in loaded.summary():
        say(line)
    say()
    for note in predictions.attrs["notes"]:
        say(f"Note: {note}")
    _show_predictions(loaded, predictions)
    if predictions.attrs["lacks_background"]:
        say("The data lacks the panel's background genes, so only the panel's own were checked for a shift.")
    for caution in cautions:
        say(f"Warning: {caution.message}", "yellow")
    meaning = f" A higher score means {loaded.positive}." if loaded.positive else ""
    say(f"Wrote {output}.{meaning}")
    say(RESEARCH_ONLY, "dim")


def _show_predictions(panel: "Panel", predictions: "pd.DataFrame") -> None:
    from gridsearch.analysis.estimate import metric_name
    from gridsearch.core.text import counted
    from gridsearch.outputs.console import say, table

    tally = ", ".join(f"{name} {(predictions['predicted'] == name).sum():,}" for name in panel.classes)
    say(f"Predictions for {counted(len(predictions), 'sample')}: {tally}.", "bold")
    scored = panel.scored(predictions)
    if scored.empty:
        return
    say(f"Right in {(scored['label'] == scored['predicted']).sum():,} of {counted(len(scored), 'labelled sample')}:")
    rows = []
    for name, score, low, high in panel.intervals(predictions).dropna(subset="score").itertuples():
        rows.append([metric_name(name), score, "too few samples" if isnan(low) else f"{low:.3f} to {high:.3f}"])
    table(["metric", "score", "95% interval"], rows)
    say()
    rows = []
    for label in panel.classes:
        predicted = scored["predicted"][scored["label"] == label]
        rows.append([label, *(int((predicted == name).sum()) for name in panel.classes)])
    table(["label", *(f"predicted {name}" for name in panel.classes)], rows)


def _given(keys: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keys.items() if value is not None}


def _check_replaceable(output: Path, inputs: Iterable[Any]) -> None:
    """Only earlier predictions are written over, and never a file that this command reads."""
    path = output.expanduser()
    if not path.exists():
        return
    sources = [Path(source).expanduser() for source in inputs if source]
    if any(source.exists() and path.samefile(source) for source in sources):
        raise InputError(f"{output} is an input of this command, and is left as it is. Name another file with -o.")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_HEADER)) in (b"", _HEADER):
                return
    raise InputError(f"{output} exists and holds no earlier predictions, so it is left as it is. Use another -o.")


COMMANDS = [panel, predict]
