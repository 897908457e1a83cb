"""The likelihoods of response patterns. `choose_engine` says which one a model gets."""

from .choice import choose_engine

__all__ = ["choose_engine"]
