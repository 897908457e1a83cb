"""Peak memory and file size of a whole analysis: fit, LOO, comparison with the baseline, save and load.

python benchmarks/memory.py counts [--count 10000] [--method nuts|laplace]
python benchmarks/memory.py wide [--components 2]

`counts` is a table of about 200 patterns, each with that count. `wide` has 300 persons and 200 items,
with zero correlations, and leaves the baseline out.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import show, timed

import bayes_ordmix as bo

QUIET = {"random_seed": 0, "progressbar": False}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["counts", "wide"])
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--components", type=int, default=2)
    parser.add_argument("--method", default="laplace")
    given = parser.parse_args()
    if given.case == "counts":
        table = bo.simulate.ordinal_mixture(250, 6, 5, 2, 8.0, random_seed=0).table.drop_duplicates()
        data = bo.OrdinalData(table.assign(n=given.count), counts="n")
    else:
        data = bo.simulate.ordinal_mixture(300, 200, 5, given.components, 30.0, random_seed=0).data
    with timed() as spent, TemporaryDirectory() as folder:
        fits = {
            "latent": bo.LatentGMM(data, given.components, correlations="zero").fit(given.method, **QUIET)
        }
        if given.case == "counts":
            fits["baseline"] = bo.EMBaseline(data, 2).fit(**QUIET)
        elpd = fits["latent"].loo().elpd
        bo.compare(fits)
        fits["latent"].save(path := Path(folder, "fit.nc"))
        assert bo.load(path).loo().elpd == elpd
        size = path.stat().st_size / 1e6
    show(rows=len(data.codes), persons=data.n_persons, saved_mb=size, **spent)
