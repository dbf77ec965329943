"""A bare res-synth against a backtrace, each as a whole run of gdb."""

import subprocess
import time
from statistics import median

from crashes import PROGRAMS

from .timing import crash_of

REPEATS = 3
FAULTS = ("null", "use_after_free", "double_free", "field_overflow", "truncated", "division",
          "assertion", "handler_aborts")
SAMPLES = [("shipping", ()), ("stock", ()), *(("faults", (f"-DFAULT={name}",)) for name in FAULTS)]


def seconds_of(command, expected):
    started = time.perf_counter()
    said = subprocess.run(command, capture_output=True, text=True)
    if expected not in said.stdout:
        raise SystemExit(f"{command} printed:\n{said.stdout}{said.stderr}")
    return time.perf_counter() - started


def measure(res, folder, table):
    table.heading("Bare res-synth against gdb -batch -ex bt")
    runs = []
    for name, flags in SAMPLES:
        for level in ("-O0", "-O2"):
            crash = crash_of(PROGRAMS / f"{name}.c", folder, "-w", level, *flags)
            files = ["-nx", "-batch", crash.program, crash.core]
            pairs = [(seconds_of([res, "gdb", *files, "-ex", "res-synth"], "History: "),
                      seconds_of(["gdb", *files, "-ex", "bt"], "#0")) for _ in range(REPEATS)]
            ours, theirs = map(median, zip(*pairs))
            runs.append((ours / theirs, ours, theirs, " ".join([name, *flags, level])))
    ratios, ours, theirs, _ = zip(*runs)
    table.row(f"median of {len(runs)} cores", median(ratios), "x",
              f"{median(ours):.2f} s against {median(theirs):.2f} s", at_most=5)
    ratio, seconds, _, name = max(runs)
    table.row("worst", ratio, "x", f"{seconds:.2f} s: {name}")
