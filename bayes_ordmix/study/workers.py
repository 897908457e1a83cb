"""Running replicates on this machine's cores or on a Dask cluster, in the order that they finish."""

from collections.abc import Generator, Iterator
from itertools import islice

from bayes_ordmix.errors import InputError
from bayes_ordmix.study.replicate import Outcome, Replicate

CONNECT_SECONDS = 10


def on_cores(replicates: Iterator[Replicate], cores: int | None) -> Generator[Outcome]:
    from joblib import Parallel, delayed

    # No batches: a finished replicate reaches the disk without waiting for its neighbours.
    parallel = Parallel(n_jobs=cores or -1, batch_size=1, return_as="generator_unordered")
    yield from parallel(delayed(Replicate.run)(replicate) for replicate in replicates)


def on_cluster(replicates: Iterator[Replicate], address: str) -> Generator[Outcome]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise InputError("A cluster needs Dask. Install the extra: bayes-ordmix[dask].") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one, or correct the address."
        ) from error

    with client:
        pending: dict[object, Replicate] = {}
        queue = as_completed(loop=client.loop)

        def top_up() -> None:
            """Keep two replicates per thread in flight, as workers come and go."""
            room = 2 * max(sum(client.nthreads().values()), 1) - len(pending)
            for replicate in islice(replicates, max(room, 0)):
                future = client.submit(Replicate.run, replicate, pure=False)
                pending[future] = replicate
                queue.add(future)

        top_up()
        for future in queue:
            replicate = pending.pop(future)
            try:
                yield future.result()
            except KilledWorker as error:
                yield replicate.failure(error)
            top_up()
