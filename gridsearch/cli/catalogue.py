"""Commands that list what there is."""

import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

import click

from gridsearch.core.errors import unknown


class _Listed(NamedTuple):
    """A method, step or scheme in the catalogue."""

    name: str
    defaults: Mapping[str, Any]
    description: str


@click.command()
@click.argument("name", required=False)
def methods(name: str | None) -> None:
    """List the methods with their parameters, or explain NAME."""
    from gridsearch.outputs.console import say, table

    sections = _sections()
    if name is not None:
        known = {item.name: item for items in sections.values() for item in items}
        if name.lower() not in known:
            raise unknown("method", name, known)
        item = known[name.lower()]
        click.echo(f"{item.name}({_as_arguments(item.defaults)})\n\n{inspect.cleandoc(item.description)}")
        return
    for title, items in sections.items():
        say(title, "bold")
        rows = [(item.name, _as_arguments(item.defaults), item.description.strip().splitlines()[0]) for item in items]
        table(["name", "parameters", "what it is"], rows)
        say()
    say('Any scikit-learn estimator works too, as in: use = "sklearn.svm.NuSVC". `gridsearch methods NAME` says more.')


@click.command()
def datasets() -> None:
    """List the public sets that load by name."""
    from gridsearch.data.public import catalogue
    from gridsearch.outputs.console import say, table

    rows = []
    for public in catalogue():
        classes = ", ".join(f"{name} {size}" for name, size in public.classes.items())
        rows.append(
            (
                public.name,
                *public.shape,
                classes,
                public.values,
                public.study,
                "bundled" if public.bundled else "download",
            )
        )
    table(["name", "samples", "genes", "classes", "values", "study", "source"], rows)
    say()
    say("A GEO series loads by its accession, as in [datasets.GSE39582]. GRIDSEARCH_DATA names a folder of downloads.")


def _sections() -> dict[str, list[_Listed]]:
    from gridsearch.core.lookup import built_in, built_in_names
    from gridsearch.data.preprocessing import list_steps
    from gridsearch.validation.schemes import SCHEMES

    def listed(classes: Mapping[str, Any]) -> list[_Listed]:
        return [_Listed(name, parameter_defaults(kind), kind.__doc__ or "") for name, kind in classes.items()]

    def classes_in(package: str) -> dict[str, Any]:
        return {name: built_in(package, name) for name in built_in_names(package)}

    return {
        "Selectors": listed(classes_in("gridsearch.selection")),
        "Classifiers": listed(classes_in("gridsearch.classification")),
        "Preprocessing": [_Listed(step.name, step.parameters, step.description) for step in list_steps()],
        "Validation": listed(SCHEMES),
    }


def parameter_defaults(method: Any) -> dict[str, Any]:
    """The parameters that an entry may set, with their defaults."""
    if hasattr(method, "model_rebuild"):  # a step or scheme has no signature until it is first used
        method.model_rebuild()
    parameters = inspect.signature(method).parameters
    return {name: item.default for name, item in parameters.items() if name not in ("n_genes", "random_state")}


def _as_arguments(defaults: Mapping[str, Any]) -> str:
    from gridsearch.experiment.methods import as_text

    unset = (inspect.Parameter.empty, None, "")
    return ", ".join(name if value in unset else f"{name}={as_text(value)}" for name, value in defaults.items())


COMMANDS = [methods, datasets]
