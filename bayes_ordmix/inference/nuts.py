"""NUTS chains that can be asked for more draws, run by nutpie on the whitened target."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

_STATS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
}
_FIXED_SETTINGS: dict[str, Any] = {
    "chains": 1,
    "cores": 1,
    "progress_bar": False,
    "blocking": False,
    "return_raw_trace": True,
    "exact_normal_trajectory": True,  # only the departure from a standard normal limits the step
    "max_step_size": 0.6,  # longer steps pass over narrow tails without diverging
}


class Chain:
    """One chain, paused between requests. Its draws depend on its seed alone."""

    def __init__(
        self,
        density: Callable[[np.ndarray], tuple[float, np.ndarray]],
        start: np.ndarray,
        seed: int,
        tune: int,
        most_draws: int,
        target_accept: float,
        depth: int,
        on_draw: Callable[[], None],
    ) -> None:
        self._density, self._start, self._tune, self._on_draw = density, start, tune, on_draw
        self._settings = {
            "seed": seed,
            "tune": tune,
            "draws": most_draws + 1,
            "target_accept": target_accept,
            "maxdepth": depth,
        }
        self._sampler: Any = None
        self._done, self._wanted = 0, 0
        self._reached = threading.Event()
        self._most_draws = most_draws
        self._failure: BaseException | None = None

    def _guarded_density(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Keep an exception for `take` to raise: nutpie would turn it into a Rust panic."""
        if self._failure is None:
            try:
                return self._density(point)
            except BaseException as error:
                self._failure = error
                self._reached.set()
        return -0.5 * float(point @ point), -point  # occupies the sampler until it is stopped

    def _stop_if_failed(self) -> None:
        if self._failure is not None:
            self.close()
            raise self._failure

    def _record(self, position: np.ndarray) -> dict[str, np.ndarray]:
        self._done += 1
        if self._done > self._wanted:  # one past, so that the last one wanted is in the trace
            self._reached.set()
        else:
            self._on_draw()
        return {"position": position.copy()}

    def _begin(self) -> Any:
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

        size = len(self._start)
        model = from_pyfunc(
            size,
            lambda: self._guarded_density,
            lambda *_: self._record,
            [np.dtype(float)],
            [(size,)],
            ["position"],
            make_initial_point_fn=lambda _: self._start.copy(),
        )
        return nutpie.sample(model, **_FIXED_SETTINGS, **self._settings)

    def take(self, draws: int) -> dict[str, np.ndarray]:
        """Return the first `draws` positions after tuning, and their statistics; the density may raise."""
        self._wanted = self._tune + draws
        self._reached.clear()
        self._stop_if_failed()
        if self._sampler is None:
            self._sampler = self._begin()
        elif self._done <= self._wanted:
            self._sampler.resume()
        sampler, trace = self._sampler, None
        while self._done <= self._wanted and not self._reached.wait(0.2):
            if self._sampler is None:
                raise KeyboardInterrupt
            with suppress(TimeoutError):
                trace = sampler.wait(timeout=1e-4)  # raises whatever stopped the sampler
        self._stop_if_failed()
        if trace is None and draws < self._most_draws:
            sampler.pause()
            trace = sampler.inspect()
        elif trace is None:
            trace = sampler.wait()
        (values,), (stats,) = trace.get_arrow_trace()
        kept = slice(self._tune, self._wanted)
        taken = {ours: _column(stats, theirs)[kept] for theirs, ours in _STATS.items()}
        return taken | {"position": _column(values, "position").reshape(-1, len(self._start))[kept]}

    def close(self) -> None:
        """Stop the sampler's thread."""
        sampler, self._sampler = self._sampler, None
        if sampler is not None:
            with suppress(ValueError, RuntimeError):  # it has ended already
                sampler.cancel()


def _column(batch: Any, name: str) -> np.ndarray:
    import pyarrow

    column = pyarrow.record_batch(batch).column(name)
    return (column.flatten() if column.type.num_fields else column).to_numpy(zero_copy_only=False)
