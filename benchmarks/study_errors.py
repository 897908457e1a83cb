"""Does the latent model's error in the means fall as 1/√N, where the EM baseline's levels off?"""

from pathlib import Path

import numpy as np
from harness import study_parser

from bayes_ordmix import study

RIVALS = [("latent, equal", "EEE"), ("latent, zero", "EII"), ("latent, zero", "EEE")]
TARGET_RATIO = 0.5
SHOWN = ["fitted", "converged", "mean_error", "se", "variance_error", "ari", "mean_coverage", "seconds"]


def main() -> None:
    parser = study_parser(__doc__, "study-errors")
    args = parser.parse_args()

    design = study.Design.read(Path(__file__).with_suffix(".toml"), repetitions=args.repetitions)
    results = study.run(design, args.out, cores=args.cores, minutes=args.minutes)
    print(results)
    curves = results.where(n_components=3, kl=3.5)
    summary = curves.summary(["n_categories", "n_persons"])
    groups = curves.replicates.groupby(["n_categories", "n_persons", "estimator"], observed=True)
    summary["se"] = groups["mean_error"].sem()
    print(summary[SHOWN].round(4).to_string())

    errors = summary["mean_error"].unstack("n_persons")
    slopes = np.log(errors).diff(axis=1) / np.log(errors.columns.to_series()).diff()
    print("\nSlope of log error on log N, up to each size (1/√N is -0.5; level is 0)")
    print(slopes.iloc[:, 1:].round(2).to_string())

    coarse = (
        results.where(n_persons=10_000, n_categories=3)
        .summary(["n_components", "kl"])["mean_error"]
        .unstack()
    )
    print(f"\nError in the means at N=10000, c=3\n{coarse.round(4).to_string()}")
    for latent, rival in RIVALS:
        ours, theirs = coarse[latent].mean(), coarse[rival].mean()
        verdict = f"target ≤ {TARGET_RATIO}: {'met' if ours <= TARGET_RATIO * theirs else 'MISSED'}"
        print(f"{latent} {ours:.4f} / {rival} {theirs:.4f} = {ours / theirs:.2f}, {verdict}")
    args.figures.mkdir(parents=True, exist_ok=True)
    study.plot_error_by_size(curves).savefig(args.figures / "study_errors.png")


if __name__ == "__main__":
    main()
