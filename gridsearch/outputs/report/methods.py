"""The methods paragraph, from what really ran."""

import platform
from collections.abc import Iterable, Sequence
from importlib.metadata import version

import numpy as np

from gridsearch.analysis.bbc_cv import metric_name
from gridsearch.analysis.resampling import N_RESAMPLES
from gridsearch.core.lookup import built_in_names
from gridsearch.core.text import counted
from gridsearch.data.public import catalogue
from gridsearch.experiment.methods import Setting, as_text
from gridsearch.experiment.sweep import Sweep
from gridsearch.outputs.report.chapter import Chapter

_PACKAGES = ("numpy", "scipy", "scikit-learn", "numba", "dask")
_MOST_VALUES = 12


def paragraph(chapter: Chapter) -> str:
    """One dataset's methods. Only runs that finished are named."""
    results, subject = chapter.subject.results, chapter.subject
    sweeps = [sweep for sweep in results.study.sweeps if sweep.dataset == subject.name and len(results.runs_of(sweep))]
    sentences = _data(chapter)
    if not sweeps:
        return " ".join([*sentences, "No run finished."])
    searches: dict[str, list[Sweep]] = {}
    for sweep in sweeps:
        searches.setdefault(_search(sweep, results.search(sweep).candidates.runs), []).append(sweep)
    for number, (search, own) in enumerate(searches.items()):
        sentences += [f"{'In a further search, genes' if number else 'Genes'} {search}", *_validation(own)]
    return " ".join([*sentences, *_statistics(chapter)])


def software(seed: int) -> str:
    packages = _joined(f"{name} {version(name)}" for name in _PACKAGES)
    return (
        f"The analysis used gridsearch {version('gridsearch')} with the seed {seed}, "
        f"on Python {platform.python_version()} with {packages}."
    )


def _data(chapter: Chapter) -> list[str]:
    name, study = chapter.subject.name, chapter.subject.results.study
    data, preprocessings, source = study.datasets[name], study.preprocessings[name], study.experiment.datasets[name]
    public = str(source.source.use or name).lower() if not source.loaded and source.source.expression is None else ""
    credit = "".join(f" ({entry.study})" for entry in catalogue() if entry.name == public)
    sizes = _joined(f"{size:,} {label}" for label, size in zip(data.classes, np.bincount(data.codes), strict=True))
    sentences = [f"The dataset {name}{credit} has {len(data.y):,} samples ({sizes}) and {len(data.genes):,} genes."]
    if data.positive is not None:
        sentences.append(f"The positive class is {data.positive}.")
    steps = [preprocessed.prepared.preprocessing.describe() for preprocessed in preprocessings]
    if len(steps) > 1:
        sentences.append(f"These ways of preprocessing were compared: {'; '.join(one or 'none' for one in steps)}.")
    elif steps[0]:
        sentences.append(f"Values were preprocessed by {steps[0]}.")
    if any(np.isnan(preprocessed.prepared.X.min()) for preprocessed in preprocessings):
        sentences.append("Values still missing after preprocessing took the gene's median in the training samples.")
    if source.scale:
        settings = (one for sweep in study.sweeps if sweep.dataset == name for one in sweep.grid.classifiers)
        unscaled = _joined(dict.fromkeys(one.label for one in settings if not one.method.wants_scaling))
        but = f", except for {unscaled}" * bool(unscaled)
        sentences.append(f"The genes given to a classifier were standardised on its training samples{but}.")
    if data.groups is not None:
        sentences.append(f"The samples form {data.group_codes.max() + 1:,} groups, and no split divided a group.")
    return sentences


def _search(sweep: Sweep, runs: np.ndarray) -> str:
    """What is said of the genes, and then the classifiers."""
    grid = sweep.grid
    pipelines = sweep.runs.axes(runs).pipeline
    selections = [grid.selections[number] for number in np.unique(grid.selection_of[pipelines])]
    classifiers = _methods(grid.classifiers[number] for number in np.unique(grid.classifier_of[pipelines]))
    counts = {count for _, count in selections}
    text = "were not selected: all were used"
    if counts != {"all"}:
        numbers = sorted(count for count in counts if isinstance(count, int))
        noun = "gene" if numbers == [1] else "genes"
        kept = [f"{_values(numbers, 'or')} {noun}"] * bool(numbers) + ["the selector's own number"] * ("auto" in counts)
        selectors = _methods(selector for selector, count in selections if count != "all")
        text = f"were selected by {selectors}, keeping {' or '.join(kept)}"
        text += "; all genes were also used without selection" * ("all" in counts)
    return f"{text}. Samples were classified by {classifiers}. This made {counted(len(runs), 'pipeline')}."


def _validation(sweeps: Sequence[Sweep]) -> list[str]:
    honest, leaky = (
        _joined(dict.fromkeys(s.scheme.describe() for s in sweeps if s.scheme.optimistic == kind), "; ", "; and by ")
        for kind in (False, True)
    )
    sentences = []
    if honest:
        sentences.append(f"Each was assessed by {honest}, with every step fitted on the training samples alone.")
    if leaky:
        sentences.append(
            f"Each was {'also ' * bool(honest)}assessed by {leaky}, with genes chosen and preprocessing fitted on all "
            "samples beforehand, which gives optimistic scores (Ambroise and McLachlan 2002, PNAS)."
        )
    for sweep in sweeps:
        if sweep.scheme.external_cohort:
            shared = counted(len(sweep.data.genes), "gene")
            sentences.append(f"The test on {sweep.scheme.external_cohort} used the {shared} that both datasets have.")
    return list(dict.fromkeys(sentences))


def _statistics(chapter: Chapter) -> list[str]:
    subject, sentences = chapter.subject, []
    if estimate := subject.estimate:
        rule = f"the highest {metric_name(estimate.metric)}"
        if subject.results.rule.pick == "fewest_genes":
            rule = f"the fewest genes within one standard error of {rule}"
        sentences.append(f"Under {subject.sweep.scheme.describe()}, the pipeline with {rule} was chosen.")
        how = (
            "The score of this choice was estimated by making it on the inner folds and testing it on the outer ones"
            if estimate.method == "nested"
            else "Its score was corrected for this choice by bootstrap bias-corrected cross-validation "
            "(Tsamardinos et al. 2018, Machine Learning)"
        )
        sentences.append(
            f"{how}. The 95% interval is the percentile interval of up to {N_RESAMPLES:,} resamples of the tested "
            f"{'samples' if subject.data.groups is None else 'groups'}, widened to at least Wilson's."
        )
    if any(comparison.pairs for comparison in chapter.comparisons):
        sentences.append(
            "Methods were compared on the same splits by the corrected paired t-test "
            "(Nadeau and Bengio 2003, Machine Learning), with Holm's adjustment."
        )
    if "stability" in chapter.figures:
        sentences.append(
            "The stability of gene lists was measured on random halves of the samples "
            "(Nogueira et al. 2018, Journal of Machine Learning Research)."
        )
    if chapter.test:
        sentences.append(
            f"Significance was tested by redoing the whole search on {counted(chapter.test.n, 'permutation')} "
            "of the labels."
        )
    return sentences


def _methods(settings: Iterable[Setting]) -> str:
    """Each method once, with the values that its parameters took and its source."""
    by_label: dict[str, list[Setting]] = {}
    for setting in dict.fromkeys(settings):
        by_label.setdefault(setting.label, []).append(setting)
    texts = []
    for label, own in by_label.items():
        method = own[0].method
        name = type(method).__module__.removeprefix(f"{method.package}.")
        details = [name] if name != label and name in built_in_names(method.package) else []
        for parameter in dict.fromkeys(name for setting in own for name in setting.given):
            values = dict.fromkeys(as_text(setting.given[parameter]) for setting in own if parameter in setting.given)
            details.append(f"{parameter} = {_values(list(values), 'or')}")
        details += dict.fromkeys(setting.method.citation for setting in own if setting.method.citation)
        texts.append(f"{label} ({'; '.join(details)})" if details else label)
    return _joined(texts)


def _values(values: Sequence[object], last: str) -> str:
    if len(values) > _MOST_VALUES:
        return f"{values[0]}, {values[1]}, … {values[-1]} ({len(values):,} values)"
    return _joined(map(str, values), ", ", f" {last} ")


def _joined(texts: Iterable[str], between: str = ", ", last: str = " and ") -> str:
    texts = list(texts)
    return last.join(filter(None, [between.join(texts[:-1]), *texts[-1:]]))
