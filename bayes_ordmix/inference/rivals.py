"""Other solutions, weighed against the best by their posterior mass."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.problems import Problem, Problems
from ..core.stretch import Stretch
from .ep_correction import with_enough_sweeps
from .modes import settle
from .solutions import Search, Solution

COMPARABLE = 3.0  # nats: a twentieth of the best solution's mass
_WORTH_WEIGHING = 12.0  # nats of height; a broader peak seldom makes up for more


@dataclass(frozen=True)
class Rival:
    """Another mode, with other classes.

    Attributes
    ----------
    gap : float
        The logarithm of the best mode's mass over this one's.
    agreement : float
        The adjusted Rand index of the two.
    shares : ndarray
    position : ndarray
        Where it lies, with its classes matched, in the best mode's whitened coordinates.
    """

    gap: float
    agreement: float
    shares: np.ndarray
    position: np.ndarray

    def is_nearer(self, positions: np.ndarray) -> np.ndarray:
        """Return which whitened positions lie nearer to this mode than to the best."""
        return positions @ self.position > self.position @ self.position / 2

    def __str__(self) -> str:
        shares = ", ".join(f"{share:.2f}" for share in np.sort(self.shares)[::-1])
        mass = f"{np.exp(-self.gap):.2g} times the mass" if self.gap > -COMPARABLE else "far more mass"
        return f"one with shares {shares} ({mass}, adjusted Rand index {self.agreement:.2f})"


def settled(found: Search, with_contenders: bool, cores: int | None) -> Search:
    """Give the best solution its Hessian and, if asked, those that may have as much mass."""
    engine = with_enough_sweeps(found.best).engine

    def refine(solution: Solution) -> Solution:
        target = replace(solution.mode.target, engine=engine)
        mode = settle(replace(solution.mode, target=target), cores)
        return replace(
            solution, mode=mode, height=solution.height + mode.value - target(solution.mode.free)[0]
        )

    near = found.within(_WORTH_WEIGHING) if with_contenders else found.solutions[:1]
    return Search.of([*map(refine, near), *found.solutions[len(near) :]], found.n_starts)


def weigh_rivals(found: Search, stretch: Stretch | None) -> list[Rival]:
    """Return the other solutions, heaviest first. `stretch` calibrates the best.

    Mass is height times width, by Laplace's method; a mode with no Hessian counts as equally wide.
    """
    best, chart = found.solutions[0], found.best.target.parameterization

    def weigh(other: Solution) -> Rival:
        order = best.matched(other)[0]
        free = chart.adopted(other.mode.target.parameterization, other.mode.free, order, best.patterns)
        position = np.linalg.solve(best.mode.whitening, free - best.mode.free)
        gap = best.height - other.height
        if (
            stretch
        ):  # the raw likelihood overstates the evidence, by the stretch along the way between the two
            along = stretch.inverse_axes @ (free - best.mode.free)
            gap *= min(np.sum((along / stretch.factors) ** 2) / np.sum(along**2), 1.0)
        if best.mode.is_peak and other.mode.is_peak:
            gap += np.linalg.slogdet(best.mode.whitening)[1] - np.linalg.slogdet(other.mode.whitening)[1]
        return Rival(float(gap), best.agreement(other), other.shares, position)

    return sorted(map(weigh, found.solutions[1:]), key=lambda rival: rival.gap)


def name_rivals(rivals: list[Rival]) -> Problems:
    """Return the problem that these rivals are, if there are any."""
    named = " and ".join(map(str, rivals))
    return (
        {Problem.RIVALS: f"rival solutions with other classes fit about as well: {named}"} if rivals else {}
    )
