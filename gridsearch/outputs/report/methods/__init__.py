"""The methods text, from the same records as the results. It names only what finished."""

from collections.abc import Sequence

from gridsearch.outputs.report.chapter import Chapter
from gridsearch.outputs.report.methods import clinical, data, search, statistics
from gridsearch.outputs.report.methods.prose import joined
from gridsearch.outputs.report.methods.references import References
from gridsearch.results import Results
from gridsearch.store import software

# Each part is a paragraph: a function of a chapter and the references, which yields sentences.
_PARTS = (data.sentences, search.sentences, statistics.sentences, clinical.sentences)


class MethodsText:
    """``paragraphs`` for all datasets, and the ``references`` that they cite."""

    def __init__(self, results: Results, chapters: Sequence[Chapter]) -> None:
        self.references = References()
        paragraphs = [" ".join(part(chapter, self.references)) for chapter in chapters for part in _PARTS]
        self.paragraphs = [*filter(None, paragraphs), _software(results)]


def _software(results: Results) -> str:
    keys = {preprocessed.key for sweep in results.study.sweeps for preprocessed in sweep.preprocessings}
    records = software.recorded(results.store, keys)
    known = [joined(f"{name} {version}" for name, version in record.items()) for record in records if record]
    sentences = [f"The seed was {results.rule.seed}."]
    if known:
        sentences.append(f"Predictions on these data were computed with {'; and with '.join(known)}.")
    if software.UNKNOWN in records:
        sentences.append(
            f"The versions of the software that computed {'some' if known else 'the'} predictions are unknown."
        )
    sentences.append(f"They were scored with gridsearch {software.current()['gridsearch']}.")
    return " ".join(sentences)
