"""Saved views of MLflow's runs page, and links to them. Their format is undocumented, so a browser test holds it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gridsearch.experiment.sweep import Sweep
    from gridsearch.results import Results

PREFIX = "mlflow.sharedViewState.gridsearch-"
SUMMARIES = f"{PREFIX}summaries"
_CURRENT = "tags.superseded IS NULL"
_CHARTED_RUNS = 500
_MOST_SETTINGS = 24  # more do not fit on an axis of the parallel plot
_NAME = "attributes.`Run Name`"
_WIDTHS = {_NAME: 330, "params.`parameters`": 190, "params.`recommended`": 380, "tags.`genes`": 700}


def views(results: "Results", labels: Mapping["Sweep", str], time: int) -> dict[str, str]:
    """Experiment tags: the summaries' view, and one for each dataset under each scheme."""
    states: dict[str, tuple[str, dict[str, Any], str | None]] = {SUMMARIES: ("Summaries", _summaries(), None)}
    for sweep, label in labels.items():
        name = f"{sweep.dataset}: {sweep.validation}{' (optimistic)' if sweep.scheme.optimistic else ''}"
        states[PREFIX + label] = name, _leaderboard(results, sweep), sweep.dataset
    return {
        key: json.dumps({"name": name, "createdAt": time - place, "state": json.dumps(state), "dataset": dataset})
        for place, (key, (name, state, dataset)) in enumerate(states.items())
    }


def links(server: str, experiment_id: str, tags: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """What each of an experiment's views shows, and its address."""
    saved = [(key, json.loads(value)) for key, value in tags.items() if key.startswith(PREFIX)]
    charted = {None}
    for key, view in sorted(saved, key=lambda item: (item[0] == SUMMARIES, -item[1]["createdAt"])):
        url = f"{server}/#/experiments/{experiment_id}/runs?workflowType=machine_learning"
        url += f"&viewStateShareKey={key.removeprefix('mlflow.sharedViewState.')}"
        yield view["name"], url
        if view.get("dataset") not in charted:  # its primary scheme
            charted.add(view["dataset"])
            yield f"{view['name']}, charts", f"{url}&compareRunsMode=CHART"


def _leaderboard(results: "Results", sweep: "Sweep") -> dict[str, Any]:
    from gridsearch.analysis.leaderboard import label_of
    from gridsearch.outputs.tracking.runs import as_key, tuned

    metric = sweep.ranking_metric(results.rule.metric)
    scores = dict.fromkeys([metric, "accuracy", *(["auc"] if sweep.scheme.has_auc else []), "n_genes"])
    axes = [*(["preprocess"] if len(sweep.preprocessings) > 1 else []), "selector", "classifier"]
    settings = ["parameters"] if 1 < results.runs_of(sweep)["parameters"].nunique() <= _MOST_SETTINGS else []
    charts = [
        {"type": "PARALLEL", "selectedParams": [*axes, *settings], "selectedMetrics": ["n_genes", metric]},
        _scatter("n_genes", metric),
    ]
    if "C" in map(as_key, tuned(sweep)):
        charts.append(_scatter("log10_C", metric))
    where = [_equals("dataset", sweep.dataset), _equals("validation", label_of(sweep)), "tags.kind = 'run'"]
    columns = [*_columns("metrics", list(scores)), *_columns("params", [*axes, "parameters"]), "tags.`genes`"]
    return _state(where, f"metrics.`{metric}`", columns, charts)


def _summaries() -> dict[str, Any]:
    metrics = _columns("metrics", ["score", "low", "high", "naive", "baseline", "permutation_p"])
    return _state(["tags.kind = 'summary'"], "metrics.`score`", [*metrics, *_columns("params", ["recommended"])], [])


def _state(where: Sequence[str], order: str, columns: Sequence[str], charts: Sequence[dict]) -> dict[str, Any]:
    common = {"metricSectionId": "grid", "deleted": False, "isGenerated": False, "runsCountToCompare": _CHARTED_RUNS}
    return {
        "searchFilter": " and ".join([*where, _CURRENT]),
        "orderByKey": order,
        "orderByAsc": False,
        "selectedColumns": columns,
        "columnOrder": [_NAME, *columns],
        "columnWidths": {name: _WIDTHS.get(name, max(9 * len(name) - 60, 100)) for name in (_NAME, *columns)},
        "runListHidden": True,
        "runsHiddenMode": "SHOW_ALL",
        "isAccordionReordered": True,
        "compareRunSections": [
            {
                "uuid": "grid",
                "name": "The best runs (load more in the table)",
                "display": True,
                "columns": 1,
                "cardHeight": 440,
            },
            {"uuid": "bars", "name": "Model metrics", "display": False},  # MLflow's own: a bar per run and metric
        ],
        "compareRunCharts": [{"uuid": f"chart{number}", **common, **chart} for number, chart in enumerate(charts)],
    }


def _scatter(x: str, y: str) -> dict[str, Any]:
    return {"type": "SCATTER", "xaxis": {"key": x, "type": "METRIC"}, "yaxis": {"key": y, "type": "METRIC"}}


def _columns(kind: str, names: Sequence[str]) -> list[str]:
    return [f"{kind}.`{name}`" for name in names]


def _equals(param: str, value: str) -> str:
    """MLflow's filters have no escapes: a value takes the quote that it lacks, or else wildcards for its quotes."""
    for quote in "'\"":
        if quote not in value and "\\" not in value:
            return f"params.{param} = {quote}{value}{quote}"
    pattern = re.sub(r"['\\%]", "_", value)
    return f"params.{param} LIKE '{pattern}'"
