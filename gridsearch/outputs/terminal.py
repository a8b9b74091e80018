"""Results and checks as terminal text. Nothing is read as markup, so users' names show as they are."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from gridsearch.analysis import fallbacks, genes, wording
from gridsearch.analysis.bbc_cv import NoEstimate, metric_name
from gridsearch.analysis.gene_frequency import by_frequency
from gridsearch.core.errors import listing
from gridsearch.core.text import counted
from gridsearch.data.dataset import Finding
from gridsearch.engine.forecast import Forecast, size
from gridsearch.experiment.sweep import Sweep
from gridsearch.outputs.console import say, table
from gridsearch.results import Results

_MOST_REASONS = 5


def show_results(results: Results, top: int, datasets: Sequence[str] = (), details: bool = False) -> None:
    for name, data in results.study.datasets.items():
        if name not in results.datasets:
            _heading(f"{name} (tested only)", wording.dataset_line(data), results.study.findings[name])
    for dataset in datasets or results.datasets:
        primary = results.sweep(dataset)
        _heading(dataset, wording.dataset_line(results.study.datasets[dataset]), results.study.findings[dataset])
        _answer(results, dataset)
        if test := results.permutation_test(dataset):
            say(f"Permutation test of the whole search: p = {test.p:.3g} ({test.n:,} permutations)", "bold", indent=2)
        _leaders(results, primary, top)
        for sweep in results.study.sweeps:
            if sweep.dataset == dataset and sweep is not primary:
                _other_scheme(results, sweep)
        _warn(fallbacks.in_sweeps(results.search(sweep) for sweep in results.study.sweeps if sweep.dataset == dataset))
        if details:
            _details(results, dataset)
    _failures(results.failures())


def show_run(results: Results, run: str, top: int) -> None:
    search, number = results.locate(run)
    board = results.runs_of(search.sweep)
    row = board[board["run"] == results.run_ids[search.sweep][number]].iloc[0].dropna()
    say(f"{row['dataset']}, {row['validation']}: {wording.run_line(row)}", "bold")
    if search.sweep.scheme.optimistic:
        say(wording.OPTIMISTIC.capitalize(), "yellow")
    _warn(fallbacks.in_run(search, number))
    table(["", ""], row.items(), header=False)
    say("A run chosen by name has no corrected score. Its genes, most often chosen first:")
    frame(results.gene_table(run).head(max(top, row["n_genes"])).drop(columns="description", errors="ignore"))


def show_gene(results: Results, gene: str, top: int) -> None:
    runs = results.runs_with_gene(gene)
    say(f"{counted(len(runs), 'run')} chose {gene} in at least one fold.", "bold")
    if len(runs):
        metric = results.rule.metric
        rows = [
            (row["run"], row["dataset"], _scheme_of(row), wording.run_line(row), row[metric], row["frequency"])
            for row in runs.head(top).to_dict("records")
        ]
        table(["run", "dataset", "validation", "pipeline", metric_name(metric), "share of folds"], rows)
    if len(runs) > top:
        say(f"… and {len(runs) - top:,} more: --top {len(runs)} lists them all.")


def show_forecast(forecast: Forecast) -> None:
    study, needs = forecast.study, forecast.needs
    for name, data in study.datasets.items():
        _heading(name, wording.dataset_line(data), [f for f in study.findings[name] if f.level != "stop"])
    say()
    rows = [
        (s.dataset, s.validation + " (optimistic)" * s.scheme.optimistic, s.n_runs, len(s.splits.folds), s.n_cells)
        for s in study.sweeps_to_compute
    ]
    table(["dataset", "validation", "runs", "folds", "cells"], rows)
    say(
        f"{forecast.runs:,} runs, {forecast.cells:,} cells: {forecast.done:,} done, {forecast.missing:,} missing.",
        "bold",
    )
    say(f"Likely time: {wording.duration(forecast.seconds)} on {counted(forecast.cores, 'core')}, plus outputs.")
    say(f"Memory: about {size(needs.memory)}. Disk: about {size(needs.store)}, and {size(needs.tracking)} for MLflow.")


def frame(values: pd.DataFrame) -> None:
    table([str(name).replace("_", " ") for name in values.columns], values.itertuples(index=False))


def _heading(name: str, about: str, findings: Iterable[Finding]) -> None:
    say()
    say(f"{name}: {about}", "bold")
    for finding in findings:
        say(f"{finding.level.capitalize()}: {finding.text}", "dim" if finding.level == "note" else "yellow", indent=2)


def _warn(warnings: Sequence[str]) -> None:
    for text in warnings[:_MOST_REASONS]:
        say(f"Warning: {text}", "yellow", indent=2)
    if len(warnings) > _MOST_REASONS:
        say(f"… and {len(warnings) - _MOST_REASONS} more like these.", "yellow", indent=2)


def _answer(results: Results, dataset: str) -> None:
    say()
    try:
        estimate = results.estimate(dataset)
    except NoEstimate as reason:
        say(f"No estimate: {reason}", "yellow", indent=2)
        return
    style = "bold green" if estimate.beats_chance else "bold yellow"
    say(f"{wording.estimate_name(estimate)} ({estimate.validation}): {estimate}", style, indent=2)
    lines = [f"{protocol}: {score:.3f}" for protocol, _, score in results.protocols(dataset).to_numpy()[:-1]]
    lines[-1] = f"genes chosen inside folds, best of {estimate.n_runs:,} runs (naive): {estimate.naive:.3f}"
    for line in (*lines, f"{wording.baseline_name(estimate)}: {estimate.baseline:.3f}"):
        say(line, indent=4)
    row = results.recommended(dataset)
    say(f"Recommended run {row['run']}: {wording.run_line(row)}", "bold", indent=2)
    if row["gene_count"] != "all":
        search, number = results.locate(estimate.run)
        chosen = genes.named(search.sweep.data, by_frequency(search.genes(number))[0][: row["n_genes"]])
        say(f"Its most chosen genes: {listing(genes.labels(chosen), 10)}", indent=4)


def _leaders(results: Results, sweep: Sweep, top: int) -> None:
    runs = results.runs_of(sweep).head(top)
    metrics = list(dict.fromkeys([results.rule.metric, "accuracy", "auc"]))[:2]
    if len(runs):
        say()
        say(f"Top runs under {_scheme_of(runs.iloc[0])}", indent=2)
        rows = [(row["run"][:8], wording.run_line(row), *map(row.get, metrics)) for row in runs.to_dict("records")]
        table(["run", "pipeline", *map(metric_name, metrics)], rows)


def _other_scheme(results: Results, sweep: Sweep) -> None:
    best = results.search(sweep).best_score()
    try:
        estimate = results.estimate(sweep.dataset, sweep.validation)
        if sweep.is_locked:
            say(f"{wording.estimate_name(estimate)} ({sweep.validation}): {estimate}", "bold", indent=2)
            model = wording.run_line(results.recommended(sweep.dataset, sweep.validation))
            say(f"picked on the training samples alone: {model}", indent=4)
        else:
            say(f"{sweep.validation}: {estimate.method} {estimate}; naive best {estimate.naive:.3f}", indent=2)
    except NoEstimate as reason:
        why = wording.OPTIMISTIC if sweep.scheme.optimistic else f"no estimate: {reason}"
        say(f"{sweep.validation}: {'no score' if pd.isna(best) else f'naive best {best:.3f}'} ({why})", indent=2)


def _details(results: Results, dataset: str) -> None:
    for axis in ("selector", "classifier"):
        if len(pairs := results.compare(axis, dataset)):
            say()
            say(f"{axis.capitalize()}s on the same folds (corrected paired t-test, Holm)", indent=2)
            clear = pairs[(pairs["verdict"] != "no difference") | (len(pairs) <= 10)]
            if len(clear):
                frame(clear[["first", "second", "difference", "p_holm", "verdict"]].head(20))
            if len(clear) < len(pairs):
                say(f"No difference in {len(pairs) - len(clear)} of {len(pairs)} pairs.", indent=2)
    samples = results.hard_samples(dataset)
    if samples["hard"].any():
        say(f"Nearly always misclassified: {listing(samples['sample'][samples['hard']])}", indent=2)


def _failures(unranked: pd.DataFrame) -> None:
    if len(unranked):
        say()
        say(f"Not ranked, for lack of folds: {counted(len(unranked), 'run')}", "bold red")
        reasons = unranked["reason"].value_counts()
        for reason, count in reasons.head(_MOST_REASONS).items():
            say(f"{counted(count, 'run')}: {reason}", indent=2)
        if len(reasons) > _MOST_REASONS:
            say(f"… and {len(reasons) - _MOST_REASONS} more reasons, which results.failures() lists.", indent=2)


def _scheme_of(row: Any) -> str:
    return row["validation"] + (f" ({wording.OPTIMISTIC})" if row["select_on"] == "all_samples" else "")
