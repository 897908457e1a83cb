"""The ``bayes-ordmix`` command. Nothing heavy is imported until a subcommand runs."""

from .program import main

__all__ = ["main"]
