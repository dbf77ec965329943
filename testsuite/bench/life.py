"""A whole life of 171 million steps: Debian 12's jq, which divides a huge number by -1."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from .timing import TimedDebugger

COMMAND = ["jq", ".total % .step", "calc.json"]
REPEATS = 3
# One run finds the hash seed, the next matches, and a replay checks it.
PASSES = 3


def cost_of(command, folder):
    """Its processor time in seconds, its peak memory in MB, and what it printed."""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        said = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, said


def measure(res, folder, table):
    table.heading("A whole life")
    crashing, harmless = (Path(tempfile.mkdtemp(dir=folder)) for _ in range(2))
    (crashing / "calc.json").write_text('{"total":1e30,"step":-1}\n')
    (harmless / "calc.json").write_text('{"total":1000,"step":-1}\n')
    jq = shutil.which("jq")
    if jq:
        subprocess.run(["gdb", "-nx", "-batch", "-ex", "run", "-ex", "gcore core", "--args",
                        *COMMAND], cwd=crashing, capture_output=True)
    if not (crashing / "core").exists():
        print("  Skipped: it needs jq 1.6, from the package jq")
        return

    synth = [res, "synth", jq, "core", "--json", "--from-start=auto"]
    native = median(cost_of(COMMAND, harmless)[0] for _ in range(REPEATS))
    whole, megabytes, said = cost_of([*synth, "--timeout=100", "-o", "suffix"], crashing)
    if json.loads(said)["stopped_by"] != "start":
        raise SystemExit(f"the history should have reached the start, but: {said}")
    one_pass = whole / PASSES
    table.row("One pass, against the native run", one_pass / native, "x",
              f"{one_pass:.2f} s, {native * 1000:.0f} ms", at_most=200)
    table.row("All of res synth", whole, "s", f"{json.loads(said)['steps']:,} steps")
    table.row("Its peak memory", megabytes, "MB", at_most=500)
    for question in "why", "suffix":
        seconds = median(cost_of([res, question, "suffix"], crashing)[0] for _ in range(REPEATS))
        table.row(f"res {question}, against one pass", seconds / one_pass, "x", f"{seconds:.2f} s",
                  at_most=1)
    with TimedDebugger(res, jq, crashing / "core") as gdb:
        gdb(f"res-load {crashing}/suffix")
        gdb("watch -l *(long *) &environ")
        table.row("reverse-continue to the first steps", gdb.timed("reverse-continue", "Old"), "s")
