"""The page: chapters, failed runs, leaderboard and methods, put through the templates."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from gridsearch.analysis import genes, wording
from gridsearch.analysis.bbc_cv import metric_name
from gridsearch.core.errors import listing
from gridsearch.core.text import counted
from gridsearch.metrics import metric_named
from gridsearch.outputs.figures.catalogue import capital
from gridsearch.outputs.figures.figure import data_address
from gridsearch.outputs.report import board, folder, methods
from gridsearch.outputs.report.chapter import Chapter
from gridsearch.results import Results

_TEMPLATES = Path(__file__).parent / "templates"
_MOST_REASONS = 20


def write_page(results: Results) -> None:
    chapters = [Chapter(results, name, stem) for name, stem in folder.stems(results.datasets).items()]
    files = {name: content for chapter in chapters for name, content in chapter.files.items()}
    leaderboard, failures = results.leaderboard(), results.failures()
    if len(failures):
        files["failed_runs.csv"] = failures
    recommended = [chapter.subject.estimate.run for chapter in chapters if chapter.subject.estimate]
    shown = board.shown_rows(leaderboard, recommended)
    script, style = ((_TEMPLATES / name).read_text("utf-8") for name in ("leaderboard.js", "style.css"))
    page = _template().render(
        results=results,
        chapters=chapters,
        metric=metric_name(results.rule.metric),
        meaning=metric_named(results.rule.metric).meaning,
        n_runs=len(leaderboard),
        n_shown=len(shown),
        board=board.packed(shown, results.rule.metric, recommended),
        n_unranked=len(failures),
        reasons=_reasons(failures),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    folder.write(results.folder, page, files)


def _reasons(failures: pd.DataFrame) -> list[dict[str, Any]]:
    """The commonest reasons, each with the methods that it struck."""
    reasons = []
    for reason, count in failures["reason"].value_counts().head(_MOST_REASONS).items():
        runs = failures[failures["reason"] == reason]
        where = {axis: listing(runs[axis].unique(), 4) for axis in ("dataset", "selector", "classifier")}
        reasons.append({"reason": reason, "count": count, **where})
    return reasons


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "score": lambda value: "–" if pd.isna(value) else f"{value:.3f}",
        "p": lambda value: "–" if pd.isna(value) else "< 0.001" if value < 0.001 else f"{value:.3f}",
        "counted": counted,
        "capital": capital,
        "address": data_address,
        "listing": listing,
    }
    environment.globals |= {"wording": wording, "methods": methods, "gene_labels": genes.labels}
    return environment.get_template("page.html")
