"""Parse the command line, run a subcommand, and report what goes wrong in one line."""

import io
import os
import re
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from ..errors import InputError
from ..study import command as study
from . import demo, fit, predict
from .signals import stop_signals
from .wording import as_options

PROGRAM = "bayes-ordmix"
_COMMANDS = {
    "demo": (demo, "Fit the embedded PHQ-9 data in three ways, and compare the fits."),
    "fit": (fit, "Find the groups in a file of ordinal answers."),
    "predict": (predict, "Classify new persons with a saved fit."),
    "study": (study, "Run a simulation study."),
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized") and " --" not in message:
            message += ". Separate a list with commas, and quote it if it has spaces"
        self.exit(2, f"{PROGRAM}: error: {message}. See '{self.prog} --help'.\n")


def build_parser() -> ArgumentParser:
    parser = _Parser(prog=PROGRAM, description="Bayesian latent Gaussian mixtures for ordinal data.")
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, by default with the process's arguments, and return the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # the locale's encoding may lack signs and names
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    args = build_parser().parse_args(_attach_negative_lists(sys.argv[1:] if argv is None else argv))
    try:
        with warnings.catch_warnings(), stop_signals(_interrupt):
            warnings.showwarning = _show_warning
            args.run(args)
            sys.stdout.flush()
    except InputError as error:
        # A study's options are the keys of its design file, not flags.
        _say("error", str(error) if args.run is study.run else as_options(str(error)), error)
        return 2
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        place = f": {str(error.filename)!r}" if error.filename else ""
        _say("error", f"{error.strerror or error}{place}.", error)
        return 1
    except KeyboardInterrupt as error:
        _say("interrupted", "earlier results are unchanged.", error)
        if argv is None and args.run is not study.run:  # a study has worker processes to shut down
            os._exit(130)  # a normal exit waits for threads, which may be minutes from the end of a fit
        return 130
    return 0


def _attach_negative_lists(arguments: Sequence[str]) -> list[str]:
    """Turn ``--missing -9,-8`` into ``--missing=-9,-8``: argparse takes such a list for an option."""
    joined: list[str] = []
    for argument in arguments:
        if joined and re.fullmatch(r"--[a-z-]+", joined[-1]) and re.match(r"-\.?\d", argument):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _interrupt(*_: Any) -> NoReturn:
    raise KeyboardInterrupt


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say("warning", as_options(str(message)))


def _say(kind: str, message: str, error: BaseException | None = None) -> None:
    lines = [*message.splitlines(), *getattr(error, "__notes__", ())]
    print(f"{PROGRAM}: {kind}: {' '.join(lines)}", file=sys.stderr, flush=True)
