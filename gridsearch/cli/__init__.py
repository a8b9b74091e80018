"""The command line: arguments in, one call, print. Commands import what they need when they run."""

import atexit
import gc
import io
import signal
import sys
from typing import Any

import click

from gridsearch.cli import catalogue, init, panels, sweeps, ui
from gridsearch.core.errors import InputError, RunError

_OBJECTS_PER_COLLECTION = 100_000  # at Python's 700, collecting takes a fifth of importing and compiling


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (InputError, RunError) as error:
            _stop(str(error), 2 if isinstance(error, InputError) else 1)
        except BrokenPipeError:
            raise  # click ends quietly
        except (OSError, MemoryError) as error:
            _stop(f"{error or 'Out of memory'}. Stored results are safe: fix that and run the command again.", 1)
        except KeyboardInterrupt:
            _stop("Interrupted. What was finished is stored: run the command again to go on.", 1)

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)  # in the order of a study


def _stop(message: str, status: int) -> None:
    click.echo(f"Error: {message}", err=True)
    sys.exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="gridsearch")
def commands() -> None:
    """Search gene selectors and classifiers on expression data, and get a score that survives review.

    Start with `gridsearch init`, then `gridsearch run experiment.toml`.
    """


for _command in (*init.COMMANDS, *sweeps.COMMANDS, *ui.COMMANDS, *panels.COMMANDS, *catalogue.COMMANDS):
    commands.add_command(_command)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's or container's stop is a Ctrl-C
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # so that the exit does not search every library's objects for cycles
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that lacks a character, such as χ, gets its escape
        sys.stdout.reconfigure(errors="backslashreplace")
    commands(prog_name="gridsearch")
