"""Results in a notebook."""

from html import escape
from typing import TYPE_CHECKING

from gridsearch.analysis import wording
from gridsearch.analysis.bbc_cv import NoEstimate

if TYPE_CHECKING:
    from gridsearch.results import Results

_SHOWN = ["run", "validation", "selector", "n_genes", "classifier", "parameters"]


def as_html(results: "Results") -> str:
    parts = []
    for dataset in results.datasets:
        sweep = results.sweep(dataset)
        parts.append(f"<h4>{escape(dataset)}</h4><p>{escape(wording.dataset_line(sweep.data))}</p>")
        try:
            estimate = results.estimate(dataset)
            lines = [
                f"<b>{wording.estimate_name(estimate)}: {escape(str(estimate))}</b>",
                f"Naive best of {estimate.n_runs:,} runs: {estimate.naive:.3f}. Baseline: {estimate.baseline:.3f}.",
                f"Recommended: {escape(wording.run_line(results.recommended(dataset)))}",
            ]
        except NoEstimate as reason:
            lines = [escape(str(reason))]
        top = results.runs_of(sweep).head(5)[[*_SHOWN, results.rule.metric]]
        parts += [f"<p>{'<br>'.join(lines)}</p>", top.to_html(index=False, float_format="{:.3f}".format)]
    return "".join(parts)
