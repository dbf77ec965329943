"""Measures RES beside plain gdb and `record full`.  docs/benchmarks.md gives the method."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from . import answers, breadcrumbs, life, replay, repro, scale, startup, threads, triage
from .table import Table

PARTS = {"startup": startup.measure, "replay": replay.measure, "answers": answers.measure,
         "threads": threads.measure, "triage": triage.measure, "scale": scale.measure,
         "breadcrumbs": breadcrumbs.measure, "life": life.measure, "repro": repro.measure}


def main():
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("res", type=Path, help="the res command")
    parser.add_argument("parts", nargs="*", metavar="part", help=f"any of: {', '.join(PARTS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    os.environ["DEBUGINFOD_URLS"] = ""
    table = Table()
    with tempfile.TemporaryDirectory(prefix="res-bench-") as folder:
        for part in arguments.parts or PARTS:
            PARTS[part](arguments.res.absolute(), Path(folder), table)
    if table.misses:
        sys.exit(f"\nMissed: {'; '.join(table.misses)}")


main()
