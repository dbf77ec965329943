"""Counts the verdicts of `res screen` on crashes of known origin.  See docs/screen.md."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Iterator

from . import faults
from .recording import Recording, Run, recorder_beside
from .workloads import WORKLOADS, Workload

ORIGINS = ["result", "memory", "bug"]
COLUMNS = ["proven", "likely", "consistent", "inconclusive"]
# A short input makes each attempt cheap.
LINES = 300
# Long, so that the load of the machine does not change the counts.
TIMEOUT = "60"
# With a bug, these could run their input as commands.
SHELLS = {"bash"}


def parse_arguments() -> argparse.Namespace:
    commands = [workload.command for workload in WORKLOADS]
    parser = argparse.ArgumentParser(prog="python3 -m calibration.screening", description=__doc__)
    parser.add_argument("res", type=Path, help="the res command of a build tree")
    parser.add_argument("--only", nargs="+", choices=commands, default=commands,
                        metavar="WORKLOAD", help=f"any of: {', '.join(commands)}")
    parser.add_argument("--flips", type=int, default=5, help="of each kind, in each workload")
    parser.add_argument("--bugs", type=int, default=30, help="in each workload")
    parser.add_argument("--seed", type=int, default=1, help="picks the flips and the bugs")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="keep the cores here, and use those that are there")
    return parser.parse_args()


def make_cores(arguments: argparse.Namespace, workload: Workload, program: Path, origin: str,
               folder: Path) -> None:
    """Gives each core a numbered folder, along with its program."""
    folder.mkdir()
    stdin = folder / "input"
    stdin.write_text(workload._replace(lines=LINES).input())
    run = Run(recorder_beside(arguments.res), folder, program, workload.arguments, stdin)
    chance = random.Random(folder.name)
    crashes = (islice(faults.bugs(run, chance), arguments.bugs) if origin == "bug"
               else islice(faults.flips(run, chance, origin == "memory"), arguments.flips))
    for number, crash in enumerate(crashes, 1):
        kept = folder / str(number)
        kept.mkdir()
        crash.core.rename(kept / "core")
        if crash.program == program:
            (kept / "program").symlink_to(program)
        else:
            crash.program.rename(kept / "program")


def cores(arguments: argparse.Namespace, origin: str, root: Path) -> Iterator[Recording]:
    for workload in WORKLOADS:
        if workload.command not in arguments.only or origin == "bug" and workload.command in SHELLS:
            continue
        program = workload.find()
        if not program:
            print(f"{workload.command} is skipped: install {workload.package}")
            continue
        folder = root / f"{workload.command}-{origin}-{arguments.seed}"
        if not folder.exists():
            make_cores(arguments, workload, program, origin, folder)
        for core in sorted(folder.glob("*/core")):
            yield Recording(core.parent / "program", core.parent)


def screen(res: Path, crash: Recording) -> str:
    """One of COLUMNS."""
    done = subprocess.run([res, "screen", crash.program, crash.core, "--json",
                           "--timeout", TIMEOUT], capture_output=True, text=True)
    if not done.stdout:
        sys.exit(f"{crash.core}: res screen exited with {done.returncode}\n{done.stderr}")
    report = json.loads(done.stdout)
    return str(report["grade" if report["verdict"] == "hardware" else "verdict"])


def main() -> None:
    arguments = parse_arguments()
    counts: dict[str, Counter[str]] = {origin: Counter() for origin in ORIGINS}
    with tempfile.TemporaryDirectory(prefix="res-calibration-") as scratch:
        root = (arguments.keep or Path(scratch)).absolute()
        root.mkdir(parents=True, exist_ok=True)
        for origin in ORIGINS:
            for crash in cores(arguments, origin, root):
                outcome = screen(arguments.res.absolute(), crash)
                counts[origin][outcome] += 1
                print(f"{str(crash.folder.relative_to(root)):<24}{outcome}", flush=True)
    print(f"\n{'':<8}{'cores':>14}" + "".join(f"{column:>14}" for column in COLUMNS))
    for origin, count in counts.items():
        print(f"{origin:<8}{count.total():>14}" + "".join(f"{count[c]:>14}" for c in COLUMNS))
    if counts["bug"]["proven"] or counts["bug"]["likely"]:
        sys.exit("\nThe hardware was blamed for a bug.")


main()
