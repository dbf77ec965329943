"""Judges a batch of generated programs.  Fails if anything proven is false."""

import argparse
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from .trial import try_seed


def main() -> int:
    parser = argparse.ArgumentParser(prog="generated", description=__doc__)
    parser.add_argument("res", type=Path, help="the command, in a build tree")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="how many programs")
    parser.add_argument("--compiler", default="gcc")
    options = parser.parse_args()

    totals: Counter[str] = Counter(failures=0)
    for seed in range(options.first, options.first + options.count):
        folder = Path(tempfile.mkdtemp(prefix=f"res-generated-{seed}-"))
        try:
            verdict = try_seed(options.res.absolute(), folder, seed, options.compiler)
            faults = verdict.false_claims("proven")
            totals["programs"] += 1
            totals["proven steps"] += sum(claim.grade == "proven" for claim in verdict.right)
            totals["proven values"] += verdict.values["proven"]
            totals["with a wrong likely step"] += any(claim.grade == "likely"
                                                      for claim in verdict.wrong)
        except RuntimeError as error:
            faults = [str(error)]
        if faults:
            totals["failures"] += 1
            print(f"seed {seed}, kept in {folder}: {faults[0]}", flush=True)
        else:
            shutil.rmtree(folder)
    print(", ".join(f"{name}: {count:,}" for name, count in totals.items()))
    return bool(totals["failures"])


raise SystemExit(main())
