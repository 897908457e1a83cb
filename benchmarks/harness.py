"""What the benchmark commands share: the real data sets, timing, and replication over processes."""

import argparse
import resource
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

from joblib import Parallel, delayed

import bayes_ordmix as bo

SCIENCE = ["strongly disagree", "disagree", "agree", "strongly agree"]
PHQ9 = {"items": [f"DPQ0{n}0" for n in range(1, 10)], "missing": [7, 9]}
NHANES_DESIGN = {"weights": "WTMEC2YR", "cluster": "SDMVPSU", "strata": "SDMVSTRA"}
BYAR_MEASURES = [
    "age",
    "weight",
    "sbp",
    "dbp",
    "haemoglobin",
    "sqrt_tumour_size",
    "stage_grade_index",
    "log_acid_phosphatase",
]
TWO_WAY = {  # name: file, options; `items` may be a pattern
    "phq9": ("nhanes_phq9_2017.csv", PHQ9),
    "phq9_survey": ("nhanes_phq9_2017.csv", PHQ9 | NHANES_DESIGN),
    "bfi": ("bfi.csv", {"items": r"[NE]\d"}),
    "bfi_all": ("bfi.csv", {"items": r"[ACENO]\d"}),
    "biopsy": ("wisconsin_biopsy.csv", {"items": "(?!class).*"}),
    "anes": ("anes2000_election.csv", {"items": "(MORAL|CARES|KNOW|LEAD|DISHON|INTEL)[GB]"}),
    "science": ("ltm_science.csv", {"categories": SCIENCE}),
    "efc": ("efc.sav", {"items": r"c\d+cop\d"}),
    "gss": ("gss2018_confidence.dta", {"items": "con.*", "weights": "wtssall"}),
    "carcinoma": ("carcinoma.csv", {}),
    "dermatology": ("dermatology.csv", {"items": "(?!class|age$).*"}),
    "values": ("values.csv", {}),
    "happiness": ("gss_happiness_counts.csv", {"counts": "count"}),
    "byar": ("groups/byar.csv", {"items": "(?!label).*", "continuous": BYAR_MEASURES, "nominal": ["ekg"]}),
    **{
        name: (f"groups/{file}.csv", {"items": "(?!label).*"})
        for name, file in (
            ("adhd", "adhd"),
            ("zoo", "zoo"),
            ("athenstaedt", "athenstaedt_gender"),
            ("yle", "yle2015_4parties"),
            ("films", "msq_films"),
        )
    },
}
PANELS = {
    "two_waves": ("phq9_gad7_2wave_long.csv", {"id": "id", "occasion": "time"}),
    "gss_panel": ("gss_panel2010_confidence_long.csv", {"items": "con.*", "id": "id", "occasion": "wave"}),
    "lsay": ("transitions/lsay_science_long.csv", {"items": r"q\d", "id": "id", "occasion": "grade"}),
    "sai": ("sai_long.csv", {"id": ["study", "id"], "occasion": "time", "drop_bad_keys": True}),
}


def real_data(folder, name, complete=False):
    """Read one of `TWO_WAY` or `PANELS` from a folder of the public files."""
    file, options = (TWO_WAY | PANELS)[name]
    table = bo.data.read_table(Path(folder) / file)
    if isinstance(pattern := options.get("items"), str):
        options = options | {"items": list(table.columns[table.columns.str.fullmatch(pattern)])}
    if name == "gss_panel":  # the published folds are by id
        table = table.sort_values(["id", "wave"])
    data = bo.OrdinalData(table, **options)
    return data.take(data.codes.min(axis=1) >= 0) if complete else data


@contextmanager
def timed():
    """Yield a dict that receives the block's wall and CPU seconds, and the process's peak memory."""
    measured, wall, cpu = {}, time.perf_counter(), time.process_time()
    yield measured
    measured |= {"wall_s": time.perf_counter() - wall, "cpu_s": time.process_time() - cpu}
    measured["peak_gb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def show(**entries):
    print(
        ", ".join(
            f"{key} {value:.5g}" if isinstance(value, float) else f"{key} {value}"
            for key, value in entries.items()
        ),
        flush=True,
    )


def study_parser(description, out):
    """Return the options of a command that runs a study."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--repetitions", type=int, default=100)
    parser.add_argument("--minutes", type=float, help="stop after this long; run again to go on")
    parser.add_argument("--cores", type=int)
    parser.add_argument("--out", type=Path, default=Path(out))
    parser.add_argument("--figures", type=Path, default=Path("docs/figures"))
    return parser


def _quietly(function, task):
    with warnings.catch_warnings(action="ignore"):
        return function(*task)


def replicate(function, tasks, workers):
    """Return `function(*task)` for each task, in order."""
    return Parallel(workers, batch_size=1)(delayed(_quietly)(function, task) for task in tasks)
