"""Commands that list what there is."""

import inspect
from collections.abc import Mapping
from typing import Any

import click

from gridsearch.core.errors import unknown


@click.command()
@click.argument("name", required=False)
def methods(name: str | None) -> None:
    """List the methods with their parameters, or explain NAME."""
    from gridsearch.core.lookup import built_in, built_in_names
    from gridsearch.data.preprocessing import list_steps
    from gridsearch.outputs.console import say, table
    from gridsearch.validation.schemes import SCHEMES

    sections: dict[str, list[tuple[str, Mapping[str, Any], str]]] = {}
    for title, package in (("Selectors", "gridsearch.selection"), ("Classifiers", "gridsearch.classification")):
        classes = {short: built_in(package, short) for short in built_in_names(package)}
        sections[title] = [(short, _defaults(method), method.__doc__) for short, method in classes.items()]
    sections["Preprocessing"] = [(step.name, step.parameters, step.summary) for step in list_steps()]
    sections["Validation"] = [(short, _defaults(scheme), scheme.__doc__ or "") for short, scheme in SCHEMES.items()]
    known = {short: rest for entries in sections.values() for short, *rest in entries}
    if name is not None:
        if name.lower() not in known:
            raise unknown("method", name, known)
        defaults, text = known[name.lower()]
        click.echo(f"{name.lower()}({_listed(defaults)})\n\n{inspect.cleandoc(str(text))}")
        return
    for title, entries in sections.items():
        say(title, "bold")
        rows = [(short, _listed(defaults), text.strip().splitlines()[0]) for short, defaults, text in entries]
        table(["name", "parameters", "what it is"], rows)
        say()
    say('Any scikit-learn estimator works too, as in: use = "sklearn.svm.NuSVC". `gridsearch methods NAME` says more.')


@click.command()
def datasets() -> None:
    """List the public sets that load by name."""
    from gridsearch.data.public import catalogue
    from gridsearch.outputs.console import say, table

    rows = []
    for one in catalogue():
        classes = ", ".join(f"{name} {size}" for name, size in one.classes.items())
        rows.append((one.name, *one.shape, classes, one.values, one.study, "bundled" if one.bundled else "download"))
    table(["name", "samples", "genes", "classes", "values", "study", "source"], rows)
    say()
    say("A GEO series loads by its accession, as in [datasets.GSE39582]. GRIDSEARCH_DATA names a folder of downloads.")


def _defaults(method: Any) -> dict[str, Any]:
    parameters = inspect.signature(method).parameters
    return {name: item.default for name, item in parameters.items() if name not in ("n_genes", "random_state")}


def _listed(defaults: Any) -> str:
    from gridsearch.experiment.methods import as_text

    unset = (inspect.Parameter.empty, None, "")
    return ", ".join(name if value in unset else f"{name}={as_text(value)}" for name, value in defaults.items())


COMMANDS = [methods, datasets]
