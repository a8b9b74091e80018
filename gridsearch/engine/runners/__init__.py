"""Where tasks run. This package is the only importer of Dask, and imports it only once there is work."""

from gridsearch.engine.runners.runner import ExecutionOptions, Runner, open_runner

__all__ = ["ExecutionOptions", "Runner", "open_runner"]
