"""Holds RES's histories against recorded runs.  docs/calibration.md gives the method."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Iterator

from . import report
from .claims import read_claims, read_rivals, synthesize
from .judge import judge
from .margins import Choice, judge_choices
from .recording import ProgramEnded, Recording, Run, recorder_beside
from .workloads import WORKLOADS, record_stop


def parse_arguments() -> argparse.Namespace:
    commands = [workload.command for workload in WORKLOADS]
    parser = argparse.ArgumentParser(prog="python3 -m calibration", description=__doc__)
    parser.add_argument("res", type=Path, help="the res command of a build tree")
    parser.add_argument("--only", nargs="+", choices=commands, default=commands,
                        metavar="WORKLOAD", help=f"any of: {', '.join(commands)}")
    parser.add_argument("--stops", type=int, default=5, help="cores of each workload")
    parser.add_argument("--seed", type=int, default=1, help="picks the stops")
    parser.add_argument("--steps", default="10000", help="the limit for res synth")
    parser.add_argument("--timeout", default="10", help="the limit for res synth")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="keep the recordings here, and use those that are there")
    return parser.parse_args()


def recordings(arguments: argparse.Namespace, root: Path) -> Iterator[Recording]:
    for workload in WORKLOADS:
        if workload.command not in arguments.only:
            continue
        program = workload.find()
        if not program:
            print(f"{workload.command:<14}skipped: install {workload.package}")
            continue
        stdin = root / f"{workload.command}.input"
        stdin.write_text(workload.input())
        for stop in range(1, arguments.stops + 1):
            kept = Recording(program, root / f"{workload.command}-{arguments.seed}-{stop}")
            kept.folder.mkdir(exist_ok=True)
            run = Run(recorder_beside(arguments.res), kept.folder, program, workload.arguments,
                      stdin)
            yield kept if kept.core.exists() else record_stop(run, kept.folder.name)


def calibrate(arguments: argparse.Namespace, root: Path) -> None:
    res, verdicts = arguments.res.absolute(), []
    choices: list[Choice] = []
    report.print_heading()
    for recording in recordings(arguments, root):
        suffix = recording.folder / "suffix"
        outcome = synthesize(res, recording, suffix, "--steps", arguments.steps,
                             "--timeout", arguments.timeout)
        claims = read_claims(res, suffix)
        verdicts.append(judge(claims, recording.threads()))
        choices += judge_choices(claims, read_rivals(res, suffix), verdicts[-1])
        report.print_core(recording.folder.name, verdicts[-1], outcome["stopped_by"])
    if not verdicts:
        sys.exit("There was no core to judge.")
    report.print_figures(verdicts)
    report.print_margins(choices)
    if any(verdict.false_claims("proven") for verdict in verdicts):
        sys.exit("\nSomething that was called proven is false.")


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="res-calibration-") as scratch:
        root = (arguments.keep or Path(scratch)).absolute()
        try:
            root.mkdir(parents=True, exist_ok=True)
            calibrate(arguments, root)
        except (OSError, ProgramEnded, RuntimeError) as error:
            sys.exit(str(error).strip())


main()
