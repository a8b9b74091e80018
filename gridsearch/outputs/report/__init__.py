"""The HTML report, and the figures and tables that are saved beside it."""

from pathlib import Path

from gridsearch.outputs.report import folder
from gridsearch.results import Results

__all__ = ["is_current", "write_report"]


def write_report(results: Results, force: bool = False) -> Path:
    """Write ``report.html`` and ``figures/`` in the results' folder, unless they already show these results."""
    if force or not is_current(results):
        from gridsearch.outputs.report.page import write_page  # matplotlib and jinja2 take long to import

        write_page(results)
    return results.folder / folder.PAGE


def is_current(results: Results) -> bool:
    """Whether the page shows these very results, and all the files beside it are there."""
    return folder.is_whole(results.folder) and folder.is_stamped(results.folder, results.content_digest)
