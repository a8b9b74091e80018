"""An experiment with its data loaded, its methods built and its folds drawn."""

import numpy as np

from gridsearch.core.errors import InputError
from gridsearch.core.schema import located
from gridsearch.data.audit.checks import audit
from gridsearch.data.dataset import Dataset, Finding
from gridsearch.data.loading.pipeline import load
from gridsearch.data.preprocessing import Preprocessing
from gridsearch.experiment.cohorts import join
from gridsearch.experiment.entries import DatasetEntry, Entry
from gridsearch.experiment.grid import Grid, Methods, check_run_count
from gridsearch.experiment.plugins import PluginLoader
from gridsearch.experiment.schema import Experiment
from gridsearch.experiment.sweep import PreprocessedDataset, Splits, Sweep
from gridsearch.validation.schemes import CrossDataset, Scheme


class Study:
    """Everything that can be wrong with an experiment shows here, before any model is fitted.

    ``sweeps`` are in the leaderboard's order: by dataset, then by scheme, with the optimistic ones last.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        own = PluginLoader(experiment.folder)
        methods = Methods(experiment, own)
        schemes = sorted(experiment.schemes.items(), key=lambda item: item[1][1].optimistic)
        grids = {
            (dataset, label): grid
            for dataset in experiment.datasets
            for label, (entry, scheme) in schemes
            if _applies(entry, scheme, dataset) and len(grid := methods.grid(dataset, entry))
        }
        methods.check_all_used()
        self._check_all_used(grids)
        check_run_count(sum(len(g) * len(experiment.datasets[d].preprocess or [0]) for (d, _), g in grids.items()))

        self.datasets: dict[str, Dataset] = {}
        self.preprocessings: dict[str, list[PreprocessedDataset]] = {}
        self.findings: dict[str, list[Finding]] = {}
        for entry in experiment.datasets.values():
            with located(f"[datasets.{entry.label}]"):
                self._load(entry, own)
        self.sweeps = [self._sweep(dataset, label, grid) for (dataset, label), grid in grids.items()]
        for sweep in self.sweeps:
            self.findings[sweep.dataset] += sweep.findings

    def check_findings(self) -> None:
        """Stop on a finding that would make the scores wrong."""
        for dataset, findings in self.findings.items():
            for finding in findings:
                if finding.level == "stop":
                    raise InputError(f"[datasets.{dataset}]: {finding.text}")

    def _load(self, entry: DatasetEntry, own: PluginLoader) -> None:
        alternatives = {
            name: Preprocessing.parse(own.resolve(steps)) for name, steps in (entry.preprocess or {"": []}).items()
        }
        data = entry.loaded or load(entry.source, self.experiment.folder, entry.label)
        self.datasets[entry.label] = data
        self.findings[entry.label] = list(audit(data, any(steps.takes_logs for steps in alternatives.values())))
        self.preprocessings[entry.label] = [
            PreprocessedDataset.of(
                name, data, steps, steps.prepare(data.X, data.genes, data.samples), entry.scale, self.seed
            )
            for name, steps in alternatives.items()
        ]

    @property
    def seed(self) -> int:
        return self.experiment.seed

    def _sweep(self, dataset: str, label: str, grid: Grid) -> Sweep:
        entry, scheme = self.experiment.schemes[label]
        data, preprocessings = self.datasets[dataset], self.preprocessings[dataset]
        findings: list[Finding] = []
        with located(f"{entry.where}, on {dataset}"):
            if isinstance(scheme, CrossDataset):
                has_own_steps = self.experiment.datasets[scheme.test].preprocess is not None
                tested = self.preprocessings[scheme.test] if has_own_steps else None
                data, preprocessings, findings = join(scheme, data, preprocessings, self.datasets[scheme.test], tested)
            elif not scheme.is_given:
                _check_class_sizes(data)
            splits = Splits(scheme.split(data, self.seed))
            findings += [Finding("warning", f"{label}: {note}") for note in scheme.notes(data)]
        return Sweep(dataset, label, scheme, data, preprocessings, grid, splits, tuple(findings))

    def _check_all_used(self, grids: dict[tuple[str, str], Grid]) -> None:
        schemes = self.experiment.schemes
        tested = {scheme.test for _, scheme in schemes.values() if isinstance(scheme, CrossDataset)}
        idle = [f"[datasets.{name}]" for name in self.experiment.datasets if name not in tested | {d for d, _ in grids}]
        idle += [entry.where for label, (entry, _) in schemes.items() if label not in {v for _, v in grids}]
        if idle:
            raise InputError(f"{idle[0]} is in no run. Remove it, or widen the entries' datasets and selectors.")


def _applies(entry: Entry, scheme: Scheme, dataset: str) -> bool:
    return dataset == scheme.train if isinstance(scheme, CrossDataset) else entry.scope.admits(datasets=dataset)


def _check_class_sizes(data: Dataset) -> None:
    for code, name in enumerate(data.classes):
        if len(np.unique(data.group_codes[data.codes == code])) < 2:
            unit = "sample" if (data.codes == code).sum() == 1 else "group"
            raise InputError(
                f"The class '{name}' has one {unit}, so it cannot be both learned and tested. "
                f'Leave it out with drop = ["{name}"], or merge it into another class.'
            )
