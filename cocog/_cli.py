"""The `cocog` command: gathers the modules of `_commands`, and turns errors into messages."""

import io
import logging
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from cocog import _commands
from cocog_stim.core.errors import CocogError, full_install
from cocog_stim.core.memory import room_for
from cocog_stim.core.progress import log


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Psychophysics on human concepts. Start with: cocog demo my-demo",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in pkgutil.iter_modules(_commands.__path__):
        app.add_typer(import_module(f"{_commands.__name__}.{module.name}").app)
    return app


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        typer.echo(prefix + record.getMessage(), err=True)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit: with status 2 and one message if the input was bad."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot take every id or label
        sys.stdout.reconfigure(errors="backslashreplace")
    notes, level = _Notes(), log.level
    log.addHandler(notes)
    log.setLevel(logging.INFO)
    try:
        with full_install(), room_for("this work"):
            build_app()(arguments, prog_name="cocog")
    except CocogError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename2 or error.filename}: " if error.filename else ""
        cure = "Check the path, the free space, and that no other program has the file open."
        typer.echo(f"Error: {place}{error.strerror or error}. {cure}", err=True)
        sys.exit(2)
    finally:
        log.removeHandler(notes)
        log.setLevel(level)
