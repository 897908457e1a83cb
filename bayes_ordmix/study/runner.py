"""Running a design: what is left of it, into a folder."""

import math
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import product, takewhile
from pathlib import Path

import numpy as np
from rich import progress
from rich.console import Console

from bayes_ordmix.options import check_between, check_count
from bayes_ordmix.study.design import Design
from bayes_ordmix.study.replicate import Key, Replicate
from bayes_ordmix.study.results import Results, load
from bayes_ordmix.study.store import open_store
from bayes_ordmix.study.workers import on_cluster, on_cores

MAX_CORES = 1024


def run(
    design: Design | str | Path,
    out: str | Path,
    *,
    cores: int | None = None,
    scheduler: str | None = None,
    minutes: float | None = None,
    retry_failed: bool = False,
    progressbar: bool = True,
) -> Results:
    """Run a study, or what is left of it.

    Parameters
    ----------
    design : Design, str or Path
        A design, a TOML file or a preset's name.
    out : str or Path
        The folder for the results. Each is stored as it finishes; a later call with the same design, or
        with more repetitions, runs only what is missing.
    cores : int, optional
        Worker processes; one per core by default. The results do not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the fitting.
    minutes : float, optional
        Start no further fit after this long.
    retry_failed : bool
        Run again the fits that failed earlier, for instance for want of memory.
    progressbar : bool
    """
    design = design if isinstance(design, Design) else Design.read(design)
    if cores is not None:
        check_count("cores", cores, 1, MAX_CORES)
    if minutes is not None:
        check_between("minutes", minutes, 0, math.inf)
    deadline = time.monotonic() + 60 * (minutes or math.inf)

    with open_store(Path(out).expanduser()) as store:
        store.adopt(design)
        if retry_failed:
            store.forget_failures()
        finished = store.finished(design.repetitions)
        replicates = takewhile(lambda _: time.monotonic() < deadline, _unfinished(design, finished))
        outcomes = on_cluster(replicates, scheduler) if scheduler else on_cores(replicates, cores)
        with closing(outcomes), _progress(progressbar) as bar:
            task = bar.add_task("Fits", total=design.n_fits, completed=len(finished))
            for outcome in outcomes:
                store.add(outcome)
                bar.advance(task)
    return load(out)


def _unfinished(design: Design, finished: set[Key]) -> Iterator[Replicate]:
    """Repetition by repetition, cells shuffled, so that an early stop is balanced and the time left fair."""
    rng = np.random.default_rng(design.seed)
    for repetition in range(design.repetitions):
        cells = [design.cells[index] for index in rng.permutation(len(design.cells))]
        for cell, (name, estimator) in product(cells, design.estimators.items()):
            if (cell.key, repetition, name) not in finished:
                yield Replicate(
                    cell, cell.population(design.mixtures), repetition, name, estimator, design.seed
                )


def _progress(show: bool) -> progress.Progress:
    return progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        "elapsed,",
        progress.TimeRemainingColumn(),
        "left",
        console=Console(stderr=True),
        speed_estimate_period=3600,
        disable=not show,
    )
