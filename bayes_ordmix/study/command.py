"""``bayes-ordmix study``. Nothing heavy is imported until it runs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

SHOWN = ["fitted", "failed", "not_identified", "accuracy", "mean_error", "ari", "mean_coverage", "seconds"]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "design",
        nargs="?",
        default="quick",
        help="a TOML file, or a preset: paper, appendix_c or quick (the default)",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where results go, and a run resumes (default: study-DESIGN)"
    )
    parser.add_argument(
        "--repetitions", type=int, metavar="N", help="data sets per cell, instead of the design's"
    )
    parser.add_argument("--minutes", type=float, metavar="M", help="start no further fit after this long")
    parser.add_argument("--retry-failed", action="store_true", help="run again the fits that failed earlier")
    workers = parser.add_mutually_exclusive_group()
    workers.add_argument("--cores", type=int, metavar="N", help="worker processes (default: one per core)")
    workers.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")


def run(args: Namespace) -> None:
    from bayes_ordmix import study
    from bayes_ordmix.results.export import write_table

    changes = {} if args.repetitions is None else {"repetitions": args.repetitions}
    design = study.Design.read(args.design, **changes)
    out = args.out or Path(f"study-{Path(args.design).stem}")
    print(f"{design}\nWriting to {out}. Run the same command again to resume.", flush=True)
    results = study.run(
        design,
        out,
        cores=args.cores,
        scheduler=args.scheduler,
        minutes=args.minutes,
        retry_failed=args.retry_failed,
    )
    print(results)
    if results.replicates.empty:
        return
    write_table(results.replicates, out / "replicates.csv", index=False)
    write_table(results.summary(), out / "summary.csv")
    figures = study.save_figures(results, out / "figures")
    print(results.summary("n_categories")[SHOWN].to_string(float_format="{:.3f}".format, na_rep="-"))
    failures = results.replicates.query("status == 'failed'")["message"].value_counts()
    for message, count in failures.head(3).items():
        print(f"{count} failed with {message}")
    print(f"Wrote replicates.csv, summary.csv and {len(figures)} figures to {out}.")
