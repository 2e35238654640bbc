"""The command line. Each module here is one command or group, and loads the API only when run."""

import atexit
import gc
import io
import os
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from hushword.errors import InputError, Refused


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("hushword"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learn from what people type without anyone being able to read it."""


def build() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        # A traceback with local variables could show people's text.
        pretty_exceptions_enable=False,
    )
    for found in pkgutil.iter_modules(__path__):
        if not found.name.startswith("_"):
            module = import_module(f"{__name__}.{found.name}")
            name = found.name.rstrip("_")
            if hasattr(module, "app"):
                app.add_typer(module.app, name=name, no_args_is_help=True)
            else:
                app.command(name)(module.command)
    return app


def _fail(message: str, status: int) -> NoReturn:
    notes = getattr(sys.exception(), "__notes__", ())
    print(". ".join([f"hushword: {message}", *notes]), file=sys.stderr)
    sys.exit(status)


class _Stopped(BaseException):
    """Unwinds like KeyboardInterrupt, which typer would swallow without a word."""


def _stop(number: int, frame: object) -> NoReturn:
    # A second signal must not cut short the removal of half-written output.
    signal.signal(number, signal.SIG_IGN)
    raise _Stopped(number)


def main() -> None:
    # The work is spread over the cores by Hushword itself.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Modules and dictionaries are many objects that all stay, so collecting often finds nothing.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    try:
        build()(prog_name="hushword")
    except InputError as error:
        _fail(str(error), 2)
    except Refused as error:
        _fail(f"refused: {error}", 1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except MemoryError:
        _fail("out of memory", 2)
    except _Stopped as stopped:
        _fail("interrupted", 128 + stopped.args[0])
