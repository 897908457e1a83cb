"""What every Bayesian model offers: its fit."""

import warnings
from typing import Any

from ..core.model import Model
from ..errors import ConvergenceWarning, InputError
from ..inference.diagnostics import Settings
from ..limits import MAX_STORED_VALUES
from ..options import check_choice, check_count
from . import fitting
from .fit import BayesianFit

METHODS = ("auto", "nuts", "laplace")


class BayesianModel(Model):
    def _check_unchanged(self) -> None:
        """Refuse if the user has changed something that a fit would not see."""

    def fit(
        self,
        method: str = "nuts",
        *,
        draws: int | None = None,
        tune: int | None = None,
        chains: int = 4,
        cores: int | None = None,
        starts: int | None = None,
        random_seed: Any = None,
        progressbar: bool = True,
    ) -> BayesianFit:
        """Find the best mode from several starts, and draw from the posterior around it.

        Parameters
        ----------
        method : {"nuts", "laplace", "auto"}
            Sample the posterior, or approximate it by a normal distribution, which is much faster.
            Where NUTS would be very slow and `draws` is not given, the approximation is used, with a warning.
            "auto" takes NUTS if it converges within about a minute, and otherwise the approximation.
        draws : int, optional
            Draws per chain. By default NUTS takes 600 and goes on until R-hat is at most 1.01 and the
            effective sample size at least 400, up to 30,000 or about ten minutes of processor
            time, keeping at most 1500; Laplace takes 250.
        tune : int, optional
            Tuning steps per chain; 80 by default, as the posterior is whitened first.
        chains : int
        cores : int, optional
            Threads to use; all by default. The draws do not depend on it.
        starts : int, optional
            Starting points: by default 8 for two components and 12 for more; fewer if they are slow.
        random_seed : int or numpy.random.Generator, optional
        progressbar : bool

        Returns
        -------
        BayesianFit

        Warns
        -----
        ConvergenceWarning
            If the fit fails a check; `converged` is then false.
        """
        check_choice("method", method, METHODS)
        for name, value, least in (
            ("draws", draws, 4),
            ("tune", tune, 20),
            ("cores", cores, 1),
            ("starts", starts, 1),
        ):
            if value is not None:
                check_count(name, value, least)
        check_count("chains", chains)
        if draws and draws * (per_draw := self.structure.values_per_draw * chains) > MAX_STORED_VALUES:
            raise InputError(
                f"draws={draws} would store {draws * per_draw:,} values; the limit is "
                f"{MAX_STORED_VALUES:,}. Ask for at most {MAX_STORED_VALUES // per_draw} draws."
            )
        self._check_unchanged()
        settings = Settings(method, draws, tune, chains, starts)
        result = BayesianFit._of(fitting.fit(self, settings, random_seed, cores, progressbar))
        if not result.converged:
            warnings.warn(result.verdict, ConvergenceWarning, stacklevel=2)
        return result
