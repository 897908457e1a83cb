"""The forward-backward pass of a hidden Markov chain, at each node of what stays with a person."""

import math

import numpy as np

from .jit import helper, kernel

_SMALL, _NEGLIGIBLE = 1e-150, 1e-14


@helper
def _forward(
    emissions: np.ndarray,
    seen: np.ndarray,
    node: int,
    first: np.ndarray,
    steps: np.ndarray,
    ahead: np.ndarray,
    scales: np.ndarray,
) -> float:
    """Fill in the states' probabilities given the earlier answers; return the log probability of all."""
    n_states, mass, log_mass = first.size, 1.0, 0.0
    for t in range(seen.size):
        total = 0.0
        for k in range(n_states):
            chance = first[k] if t == 0 else 0.0
            for j in range(n_states if t else 0):
                chance += ahead[t - 1, j] * emissions[seen[t - 1], j, node] * steps[t - 1, j, k]
            ahead[t, k] = chance * scales[t - 1] if t else chance
            total += ahead[t, k] * emissions[seen[t], k, node]
        scales[t], mass = 1.0 / total, mass * total
        if mass < _SMALL:
            log_mass, mass = log_mass + math.log(mass), 1.0
    return log_mass + math.log(mass)


@kernel
def forward_backward(
    emissions: np.ndarray,
    seen: np.ndarray,
    node_shares: np.ndarray,
    first: np.ndarray,
    steps: np.ndarray,
    frequencies: np.ndarray,
    values: np.ndarray,
    states: np.ndarray,
    nodes: np.ndarray,
    messages: np.ndarray,
    step_counts: np.ndarray,
) -> None:
    """Fill in each person's log probability and, unless `states` has no rows, all that follows from it.

    Parameters
    ----------
    emissions : (patterns, K, nodes)
        The likelihood of one occasion's answers, up to a factor for each pattern.
    seen : (persons, occasions)
        The pattern of each.
    first, steps : (1 or persons, completions, K) and (1 or persons, completions, occasions - 1, K, K)
        Probabilities, from the row's state to the column's.
    states, nodes : (persons, completions, occasions, K) and (persons, nodes)
        Posterior probabilities; they come as zeros, as do the rest.
    messages : like `emissions`
        The derivatives by them of the total, weighted by `frequencies`.
    step_counts : like `steps`, with a row for all or for each
        The expected moves, weighted likewise.
    """
    (n_persons, n_occasions), n_states, n_nodes = seen.shape, first.shape[2], node_shares.size
    n_paths = first.shape[1] * n_nodes
    ahead, scales = np.empty((n_paths, n_occasions, n_states)), np.empty((n_paths, n_occasions))
    masses, behind, pulled = np.empty(n_paths), np.empty(n_states), np.empty(n_states)
    for n in range(n_persons):
        row, peak, total = min(n, len(first) - 1), -np.inf, 0.0
        for path in range(n_paths):
            m, node = path // n_nodes, path % n_nodes
            masses[path] = _forward(
                emissions, seen[n], node, first[row, m], steps[row, m], ahead[path], scales[path]
            )
            peak = max(peak, masses[path])
        for path in range(n_paths):
            masses[path] = math.exp(masses[path] - peak) * node_shares[path % n_nodes]
            total += masses[path]
        values[n] = peak + math.log(total / first.shape[1])

        for path in range(n_paths if len(states) else 0):
            m, node, share = path // n_nodes, path % n_nodes, masses[path] / total
            if share < _NEGLIGIBLE:
                continue
            nodes[n, node] += share
            for k in range(n_states):
                behind[k] = share
            for t in range(n_occasions - 1, -1, -1):
                for k in range(n_states):
                    pulled[k] = behind[k] * scales[path, t] * emissions[seen[n, t], k, node]
                    messages[seen[n, t], k, node] += (
                        frequencies[n] * behind[k] * scales[path, t] * ahead[path, t, k]
                    )
                    states[n, m, t, k] += ahead[path, t, k] * pulled[k]
                for j in range(n_states if t else 0):
                    behind[j] = 0.0
                    before = ahead[path, t - 1, j] * emissions[seen[n, t - 1], j, node] * scales[path, t - 1]
                    for k in range(n_states):
                        move = steps[row, m, t - 1, j, k] * pulled[k]
                        behind[j] += move
                        step_counts[min(n, len(step_counts) - 1), m, t - 1, j, k] += (
                            frequencies[n] * before * move
                        )
