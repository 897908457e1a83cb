"""Arrays that lie end to end in one vector."""

from collections.abc import Iterable
from itertools import accumulate, pairwise


def slices(sizes: Iterable[int]) -> list[slice]:
    """Return the place of each array, given their sizes."""
    return [slice(*ends) for ends in pairwise(accumulate(map(int, sizes), initial=0))]
