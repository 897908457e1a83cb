"""Does the EM baseline reproduce the accuracy that Haslbeck, Vermunt and Waldorp published?

Every number of items meets every number of categories at every sample size, 324 of the paper's
2,916 cells, with K and the divergence rotating. The mixtures are the paper's own.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from harness import study_parser
from scipy.stats import hypergeom

from bayes_ordmix import study

ITEMS = range(2, 11)
CATEGORIES = [*range(2, 13), "continuous"]
PERSONS = (1000, 2500, 10_000)
COMPONENTS = (2, 3, 4)
DIVERGENCES = (2.0, 3.5, 5.0)
CELL = ["n_components", "kl", "n_items", "n_categories", "n_persons"]
PUBLISHED_REPETITIONS = 100
TARGET = 0.05


def published_mixtures(folder: Path) -> dict[str, dict]:
    mixtures = {}
    for (size, kl, n_items), rows in pd.read_csv(folder / "true_models.csv").groupby(["K", "KL", "p"]):
        components = rows.groupby("component").first()
        covariances = components["variance"].to_numpy()[:, None, None] * np.eye(n_items)
        covariances[:, 0, 1] = covariances[:, 1, 0] = components["cov12"]
        means = rows.pivot(index="component", columns="variable", values="mean").to_numpy()
        mixture = {"weights": np.full(size, 1 / size), "means": means, "covariances": covariances}
        mixtures[f"K{size}_KL{kl}_p{n_items}"] = mixture
    return mixtures


def published_cells(folder: Path, covariance: str) -> pd.DataFrame:
    cells = pd.read_csv(folder / f"cells_{covariance}.csv")
    cells = cells.rename(columns=dict(zip(["K", "KL", "p", "c", "N"], CELL, strict=True)))
    cells["n_categories"] = ["continuous" if level == "ct" else int(level) for level in cells["n_categories"]]
    return cells[[*CELL, "accuracy", "mean_Khat"]].rename(
        columns={"accuracy": "published", "mean_Khat": "published_k"}
    )


def grids() -> list[dict]:
    """A grid of one cell for each p, c and N. Each (p, c) meets every K and every divergence once."""
    cells = []
    for p, (c, n_categories), (n, n_persons) in product(ITEMS, enumerate(CATEGORIES), enumerate(PERSONS)):
        size, kl = COMPONENTS[(p + c + n) % 3], DIVERGENCES[(p // 3 + c // 3 + n) % 3]
        cells.append(
            {"mixture": f"K{size}_KL{kl}_p{p}", "n_categories": n_categories, "n_persons": n_persons}
        )
    return cells


def chance_difference(cell: pd.Series) -> float:
    """The expected absolute difference if both studies had one accuracy, given their joint successes."""
    ours = int(cell["fitted"] + cell["failed"])
    successes = round(cell["accuracy"] * ours + cell["published"] * PUBLISHED_REPETITIONS)
    share = np.arange(ours + 1)
    probabilities = hypergeom.pmf(share, ours + PUBLISHED_REPETITIONS, successes, ours)
    return float(probabilities @ np.abs(share / ours - (successes - share) / PUBLISHED_REPETITIONS))


def main() -> None:
    parser = study_parser(__doc__, "study-published")
    parser.add_argument(
        "published", type=Path, help="folder of true_models.csv and cells_EEE.csv or cells_VVV.csv"
    )
    parser.add_argument("--covariance", choices=["EEE", "VVV"], default="EEE")
    args = parser.parse_args()

    estimators = {args.covariance: {"model": "em", "covariance": args.covariance}}
    design = study.Design(grids(), estimators, args.repetitions, mixtures=published_mixtures(args.published))
    results = study.run(design, args.out / args.covariance, cores=args.cores, minutes=args.minutes)
    published = published_cells(args.published, args.covariance)
    cells = results.summary(CELL).reset_index().astype({"n_categories": object}).merge(published, on=CELL)
    cells["difference"] = (cells["accuracy"] - cells["published"]).abs()
    cells["beyond_chance"] = cells["difference"] - cells.apply(chance_difference, axis=1)
    cells.to_csv(args.out / args.covariance / "against_published.csv", index=False)

    shown = ["accuracy", "published", "estimated_components", "published_k", "difference", "beyond_chance"]
    print(f"{results}: {len(cells)} cells, {cells['fitted'].min()} to {cells['fitted'].max()} repetitions")
    print(cells.groupby("n_categories")[shown].mean().round(3).to_string())
    print("\nLargest differences")
    print(cells.nlargest(12, "beyond_chance")[CELL + shown].round(2).to_string(index=False))
    fine = cells.loc[~cells["n_categories"].isin([2, 3, 4]), "beyond_chance"]
    print(
        f"\nc ≥ 5 and continuous: mean absolute difference beyond sampling error {fine.mean():.3f} "
        f"± {fine.sem():.3f}, target ≤ {TARGET}: {'met' if fine.mean() <= TARGET else 'MISSED'}"
    )

    # The published cells, dressed as one more estimator, share the heat map and its colours.
    theirs = cells.assign(estimator="published (mclust)", accuracy=cells["published"])
    both = (
        pd.concat([cells, theirs])
        .assign(status="ok")
        .astype({"n_categories": results.replicates["n_categories"].dtype})
    )
    args.figures.mkdir(parents=True, exist_ok=True)
    study.plot_heat_map(study.Results(design, both)).savefig(
        args.figures / f"study_published_{args.covariance}.png"
    )


if __name__ == "__main__":
    main()
