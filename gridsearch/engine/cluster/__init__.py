"""Where tasks run. This package is the only importer of Dask, and imports it only once there is work."""

from gridsearch.engine.cluster.runner import Runner, Where, open_runner

__all__ = ["Runner", "Where", "open_runner"]
