"""Where tasks run. This package is the only importer of Dask, and imports it only once there is work."""

from contextlib import AbstractContextManager, closing

from gridsearch.engine.runners.runner import ExecutionOptions, Runner, Task

__all__ = ["ExecutionOptions", "Runner", "Task", "open_runner"]


def open_runner(options: ExecutionOptions) -> AbstractContextManager[Runner]:
    """The runner that the options ask for, for use in a ``with`` block."""
    if options.is_local:
        from gridsearch.engine.runners.local import LocalRunner

        return closing(LocalRunner(options))
    from gridsearch.engine.runners.cluster import connect

    return connect(options)
