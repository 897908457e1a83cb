"""Numerical kernels on NumPy and Numba alone.

The likelihood kernels see each component on its own standard scale:

``log_weights`` (1 or patterns, K)
    Log class weights, a row per pattern when covariates move them.
``edges`` (K, variables, C + 1)
    Standardised category edges. Edge 0 is ``-FAR``; edges past an item's last threshold are ``FAR``.
``correlations`` (K, pairs)
    The strict lower triangle, row after row.
``loadings`` (K, variables, factors)
    In place of the correlations, on independent factors of variance one.
``codes`` (patterns, variables)
    0-based categories, -1 for a missing answer.
``spans`` (patterns, variables or 0, 3)
    A measurement as a narrow box: its two ends, on a scale where the variable's edges 1 and 2 are 0 and 1,
    and the logarithm of its width in the item's own unit. All three are zero for any other answer.
"""
