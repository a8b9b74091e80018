"""Every figure: when there is something to show, its table, its chart, and the words that go with it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gridsearch.analysis import genes, wording
from gridsearch.analysis.bbc_cv import metric_name
from gridsearch.core.text import counted
from gridsearch.outputs.figures import calls, charts, expression, scores
from gridsearch.outputs.figures.canvas import Canvas
from gridsearch.outputs.figures.context import FigureContext
from gridsearch.outputs.figures.figure import Figure

Named = Iterator[tuple[str, Figure]]
_MOST_CELLS = 40  # along either side of a heat map
_MOST_SAMPLES = 15
_UNCORRECTED = "These scores are not corrected for picking: use them to compare, not to quote."


def figures_of(subject: FigureContext) -> dict[str, Figure]:
    found = dict(_pca(subject))
    if subject.run is not None:
        for make in (_search, _methods, _calls, _honesty, _genes, _hard_samples):
            for name, figure in make(subject):
                if len(figure.table):
                    found[name] = figure
                    if subject.optimistic and name not in ("time", "stability"):
                        figure.warning = wording.OPTIMISTIC.capitalize()
    return found


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _pca(subject: FigureContext) -> Named:
    if subject.expression is None:
        return
    table, shares = expression.pca(subject)
    n_genes = subject.expression[0].shape[1]
    used = f"the {expression.MOST_VARIED:,} most varied genes" if n_genes > expression.MOST_VARIED else "all genes"
    caption = (
        f"Each point is a sample, placed by a principal component analysis of {used}, without its label. "
        "Look for outliers, and for clusters that the classes do not explain."
    )
    yield "pca", Figure("The samples at a glance", caption, table, partial(charts.scatter, by="label", shares=shares))
    if "batch" in table:
        caption = "The same points by batch. If batches part as the classes do, a classifier may be learning the batch."
        draw = partial(charts.scatter, by="batch", shares=shares)
        yield "pca_by_batch", Figure("The samples by batch", caption, table, draw)


def _search(subject: FigureContext) -> Named:
    score, order = f"Best {metric_name(subject.metric)}", scores.selector_order(subject)
    if len(table := scores.by_genes(subject)) > 1:
        caption = f"Each point is the best run with that selector and number of genes. {_UNCORRECTED}"
        draw = partial(charts.lines, series="selector", x="n_genes", y="best", titles=("Genes", score), order=order)
        yield "score_by_genes", Figure("How many genes are needed?", caption, table, draw)
    if len(table := scores.by_cost(subject)):
        series, order = ("selector", order) if "selector" in table else ("classifier", [])
        whose = f"{table['classifier'].iloc[0]} run with that selector" if order else "run with that classifier"
        caption = f"Each point is the best {whose} and C. "
        caption += "The larger this setting, the more closely a classifier fits its training samples."
        draw = partial(charts.lines, series=series, x="C", y="best", titles=("C", score), order=order)
        yield "score_by_C", Figure("Does C matter?", caption, table, draw)


def _methods(subject: FigureContext) -> Named:
    if len(table := scores.by_methods(subject)) > 1:
        caption = f"The best {metric_name(subject.metric)} of each pair, over all its gene counts and settings."
        caption += _cut(max(table["selector"].nunique(), table["classifier"].nunique()), _MOST_CELLS, "best")
        yield "selector_by_classifier", Figure("Selectors and classifiers", f"{caption} {_UNCORRECTED}", table, _pairs)
    if len(table := scores.leaders(subject)) > 1:
        shown = zip(table["selector"], table[subject.metric], strict=True)
        names = [f"{selector} ({score:.3f})" for selector, score in shown]
        caption = f"How many genes each selector's best run uses, with its {metric_name(subject.metric)} in brackets."
        draw = partial(charts.bars, names=names, value="n_genes", title="Genes", text="{:,.0f}".format)
        yield "genes_kept", Figure("Genes kept", caption + _cut(len(table), charts.MOST_BARS, "best"), table, draw)
    table = scores.times(subject)
    caption = "On a typical fold: a selector's time for all its gene counts, and a classifier's for one run."
    look: dict[str, Any] = {"by": "role", "kinds": ["selector", "classifier"], "names": table["method"].tolist()}
    draw = partial(charts.bars, value="seconds", title="Time per fold", text=_duration, **look)
    yield "time", Figure("Time per method", caption + _cut(len(table), charts.MOST_BARS, "slowest"), table, draw)


def _calls(subject: FigureContext) -> Named:
    if subject.sweep.scheme.has_auc:
        whose = f"The {subject.run_name}, for each class against the rest"
        order = subject.data.classes.tolist() if subject.data.positive is None else scores.selector_order(subject)
        if subject.data.positive is not None:
            others = " (first) and the best runs of other selectors" * (subject.runs["selector"].nunique() > 1)
            whose = f"The {subject.run_name}{others}, at finding {subject.data.positive}"
        caption = f"{whose}. Curves are means over the test folds; the diagonal is guessing, with an AUC of 0.5."
        yield "roc", Figure("ROC curves", caption, calls.roc(subject), partial(charts.curves, order=order))
    caption = (
        f"How the {subject.run_name} called the test samples of each class. "
        "A sample that was tested several times counts once, shared among its calls."
    )
    caption += _cut(len(subject.data.classes), _MOST_CELLS, "first")
    yield "confusion", Figure("Confusion matrix", caption, calls.confusion(subject), _confusion)


def _honesty(subject: FigureContext) -> Named:
    metric = subject.results.rule.metric
    name = metric_name(metric)
    if subject.estimate:
        table = scores.protocols(subject)
        caption = "Choosing genes on all samples lets the test samples leak into the model. " * (len(table) > 2)
        caption += "The best of many runs is partly the luckiest. " * (subject.estimate.n_runs > 1)
        caption += "The last row is the one to quote."
        draw = partial(
            charts.protocols,
            metric=metric,
            title=capital(name),
            baseline=subject.estimate.baseline,
            baseline_rule=subject.estimate.baseline_rule,
        )
        yield "protocols", Figure("How much does the protocol flatter?", caption, table, draw)
    if (test := subject.results.permutation_test(subject.name)) and not np.isnan(test.null).all():
        caption = (
            f"The whole search was redone on {counted(test.n, 'shuffle')} of the labels, "
            f"of which {round(test.p * (test.n + 1)) - 1:,} did as well as the real ones: p = {test.p:.3g}."
        )
        title = f"{'Nested' if subject.sweep.scheme.is_nested else 'Top'} {name}"
        draw = partial(charts.histogram, observed=test.observed, title=title)
        yield "permutation", Figure("Could it be luck?", caption, scores.null_counts(test.null), draw)


def _genes(subject: FigureContext) -> Named:
    look: dict[str, Any]
    if (table := subject.genes) is not None:
        caption = (
            f"Each fold chooses its own genes; the {subject.run_name} chose {len(table):,} in all. "
            "Each is marked by the class in which it is highest."
        )
        look = {"names": genes.labels(table.head(charts.MOST_BARS)), "by": "higher_in", "kinds": subject.data.classes}
        draw = partial(charts.bars, value="frequency", title="Share of folds", text="{:.0%}".format, **look)
        caption += _cut(len(table), charts.MOST_BARS, "most chosen")
        yield "gene_frequency", Figure("How often is each gene chosen?", caption, table, draw)
    caption = (
        "Nogueira's index of the lists chosen on random halves of the samples: 1 if they are always the same, "
        "0 if no more alike than random lists. An unstable list can still predict well, as other genes stand in."
    )
    look = {"titles": ("Genes", "Stability"), "order": scores.selector_order(subject), "spanning": (0, 1)}
    lines = partial(charts.lines, series="selector", x="n_genes", y="stability", **look)
    yield "stability", Figure("Would other samples give the same genes?", caption, scores.stability(subject), lines)
    if subject.panel is not None and (subject.panel["higher_in"] != "").any():
        panel, table = expression.panel_values(subject)
        caption = (
            f"The {subject.run_name}'s {counted(len(panel), 'most chosen gene')} in every sample, each "
            "standardised. They were chosen on these samples, so the contrast illustrates and does not prove."
        )
        yield "expression", Figure("Expression of the genes", caption, table, partial(_values, genes.labels(panel)))


def _hard_samples(subject: FigureContext) -> Named:
    table = subject.results.hard_samples(subject.name)
    if n_shown := min(int((table["error_rate"] > 0).sum()), _MOST_SAMPLES):
        caption = "The samples that the better half of the runs miscall most often, marked by their label."
        look: dict[str, Any] = {"names": table["sample"].tolist(), "by": "label", "kinds": subject.data.classes}
        draw = partial(charts.bars, value="error_rate", title="Wrong calls", text="{:.0%}".format, **look)
        yield "hard_samples", Figure("Hard samples", caption, table, lambda rows: draw(table=rows.head(n_shown)))


def _pairs(table: pd.DataFrame) -> Canvas:
    cells = _crossed(table, "selector", "classifier", "best")
    texts = cells.map(lambda score: "" if np.isnan(score) else f"{score:.3f}")
    high = cells.max(axis=None)
    return charts.heat(cells, ("Classifier", "Selector"), (min(cells.min(axis=None), high - 0.1), high), texts)


def _confusion(table: pd.DataFrame) -> Canvas:
    counts = [f"{count:,.1f}".removesuffix(".0") for count in table["samples"]]
    texts = [f"{share:.0%}\n({count})" for share, count in zip(table["share"], counts, strict=True)]
    cells, written = (_crossed(table.assign(text=texts), "label", "predicted", name) for name in ("share", "text"))
    return charts.heat(cells, ("Called", "True class"), (0, 1), written)


def _values(names: list[str], table: pd.DataFrame) -> Canvas:
    return charts.expression(table.iloc[:, 2:].to_numpy().T, names, table.iloc[:, 1].to_numpy())


def _crossed(table: pd.DataFrame, rows: str, columns: str, values: str) -> pd.DataFrame:
    """Rows × columns, in the order in which the table first names them."""
    cells = table.pivot(index=rows, columns=columns, values=values)
    return cells.loc[table[rows].unique()[:_MOST_CELLS], table[columns].unique()[:_MOST_CELLS]]


def _cut(total: int, most: int, which: str) -> str:
    return f" The {most} {which} are shown; the table has all." if total > most else ""


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else wording.duration(seconds)
