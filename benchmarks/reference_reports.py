"""Take every reference data set from the command line to a report, and time it.

    python benchmarks/reference_reports.py DATA_FOLDER [--out DIR] [--only NAME ...] [OPTIONS OF FIT]

Further options, such as ``--method laplace --components 1-2``, go to every ``bayes-ordmix fit``.
"""

import argparse
import shlex
import subprocess
import sys
import time
from pathlib import Path

PHQ9 = "--items DPQ010:DPQ090 --missing 7,9"
OPTIONS = {
    "values.csv": "",
    "carcinoma.csv": "",
    "gss_happiness_counts.csv": "--counts count",
    "ltm_science.csv": "--categories 'strongly disagree,disagree,agree,strongly agree'",
    "wisconsin_biopsy.csv": "--items clump_thickness:mitoses",
    "efc.sav": "--items c82cop1:c90cop9",
    "nhanes_DPQ_J.xpt": f"{PHQ9} --id SEQN",
    "nhanes_phq9_2017.csv": f"{PHQ9} --weights WTMEC2YR --cluster SDMVPSU --strata SDMVSTRA "
    "--covariates RIAGENDR,RIDAGEYR",
    "anes2000_election.csv": "--items MORALG:INTELB --covariates GENDER",
    "gss2018_confidence.dta": "--items confinan:conarmy --weights wtssall",
    "bfi.csv": "--items A1:O5",
    "dermatology.csv": "--items erythema:band_like_infiltrate",
    "phq9_gad7_2wave_long.csv": "--id id --occasion time",
    "gss_panel2010_confidence_long.csv": "--items confinan:conarmy --id id --occasion wave",
    "sai_long.csv": "--id study,id --occasion time --drop-bad-keys",
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--out", type=Path, default=Path("reference-reports"), help="gets a folder per file")
    parser.add_argument("--only", nargs="+", choices=OPTIONS, default=list(OPTIONS), metavar="NAME")
    args, further = parser.parse_known_args()

    failures = 0
    for name in args.only:
        out = args.out / Path(name).stem
        command = ["fit", str(args.data / name), *shlex.split(OPTIONS[name]), *further, "--out", str(out)]
        print("bayes-ordmix", shlex.join(command), flush=True)
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "bayes_ordmix", *command], capture_output=True, text=True
        )
        print(f"  {time.perf_counter() - start:.1f} s, exit status {done.returncode}")
        for line in done.stderr.splitlines():
            print(f"  {line}")
        failures += done.returncode != 0
    print(f"{len(args.only) - failures} of {len(args.only)} files reached a report.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
