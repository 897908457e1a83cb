"""What the defaults find in real data.

python benchmarks/real_groups.py FOLDER known|extremes|held-out [--only NAME ...] [--seed S]

known: the adjusted Rand index with known groups, of `select` and of `LatentGMM` at the true K.
extremes: how far membership of two classes in bfi's 25 items follows the share of extreme answers.
held-out: the mean log probability of left-out persons under the chosen model, and under the free correlations
and variances of the first paper's model. Complete cases; a person's fold is their position modulo 5.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from harness import TWO_WAY, real_data, replicate, show, timed

import bayes_ordmix as bo

KNOWN = ("biopsy", "dermatology", "adhd", "athenstaedt", "yle", "zoo")
FREE = {"correlations": "varying", "variances": "varying", "response_style": False}
RIVALS = {
    "phq9": {"n_components": 3},
    "bfi": {"n_components": 2},
    "bfi_all": {"n_components": 2},
    "two_waves": {"n_components": 2, "item_rank": 1, "occasion_rank": 1},
    "gss_panel": {"n_components": 3, "item_rank": 2, "occasion_rank": 1},
}


def known(folder, name, run):
    data, table = real_data(folder, name), pd.read_csv(f"{folder}/{TWO_WAY[name][0]}")
    truth = pd.factorize(table["label" if "label" in table else "class"])[0]
    fits = {"select": bo.select(data, **run).best, "true K": bo.LatentGMM(data, truth.max() + 1).fit(**run)}
    found = {
        way: bo.simulate.adjusted_rand_index(fit.by_group().predict(), truth) for way, fit in fits.items()
    }
    show(data=name, **found, groups=fits["select"].n_groups, chosen=fits["select"].model.describe())
    return found


def extremes(folder, name, run):
    data = real_data(folder, name)
    fit, answers = bo.LatentGMM(data, 2).fit(**run), pd.DataFrame(data.values())
    share = answers.isin([1, 6]).sum(axis=1) / answers.notna().sum(axis=1)
    show(model=fit.model.describe(), groups=fit.n_groups)
    return {"correlation": abs(np.corrcoef(fit.predict_proba()[0], share)[0, 1])}


def held_out(folder, name, run):
    data = real_data(folder, name, complete=True)
    with timed() as spent:
        chosen = bo.select(data, **run).best.model
    folds, found = np.arange(data.n_persons) % 5, {}
    for label, options in (("chosen", chosen.options), ("free", RIVALS[name] | FREE)):
        fits = (type(chosen)(data.take(folds != fold), **options).fit(**run) for fold in range(5))
        found[label] = pd.concat(
            fit.score_samples(data.take(folds == fold)) for fold, fit in enumerate(fits)
        ).mean()
    show(data=name, **found, model=chosen.describe(), select_s=spent["cpu_s"])
    return found


if __name__ == "__main__":
    checks = {"known": (known, KNOWN), "extremes": (extremes, ["bfi_all"]), "held-out": (held_out, RIVALS)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("check", choices=checks)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=-1)
    given = parser.parse_args()
    warnings.simplefilter("ignore", bo.ConvergenceWarning)
    check, names = checks[given.check][0], given.only or list(checks[given.check][1])
    options = {"method": "laplace", "random_seed": given.seed, "cores": 1, "progressbar": False}
    table = pd.DataFrame(
        replicate(check, [(given.folder, name, options) for name in names], given.workers), names
    )
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())
