"""res triage over a thousand small cores, against a backtrace of each."""

import fcntl
import json
import os
import re
import select
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from crashes import PROGRAMS
from fleets import multiply

from .startup import SAMPLES
from .timing import crash_of

FEW, MANY = 100, 1000
PIPE_BYTES = 4096


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    report: dict


def cpu_seconds(process):
    """Waits for it.  The time includes that of its children."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{process.args} failed")
    return usage.ru_utime + usage.ru_stime


def backtrace_seconds(crash):
    with subprocess.Popen(["gdb", "-nx", "-batch", "-ex", "bt", crash.program, crash.core],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as gdb:
        if b"#0" not in gdb.stdout.read():
            raise SystemExit(f"gdb gave no backtrace of {crash.core}")
        return cpu_seconds(gdb)


def triage(res, cores):
    with subprocess.Popen([res, "triage", "--json", "--cache", f"{cores}.cache", cores],
                          stdout=subprocess.PIPE) as driver:
        # The report overfills so small a pipe, which keeps the driver there with its work done.
        fcntl.fcntl(driver.stdout, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        select.select([driver.stdout], [], [])
        status = Path(f"/proc/{driver.pid}/status").read_text()
        text = driver.stdout.read()
        seconds = cpu_seconds(driver)
    report = json.loads(text)
    if sum(len(bucket["cores"]) for bucket in report["buckets"]) != len(os.listdir(cores)):
        raise SystemExit(f"in no bucket: {report['unreadable'] + report['hardware']}")
    if report["warnings"]:
        raise SystemExit(f"some work was cut short: {report['warnings'][0]['text']}")
    return Run(seconds, int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6, report)


def measure(res, folder, table):
    table.heading(f"res triage of {MANY:,} cores, against gdb -batch -ex bt")
    crashes = [crash_of(PROGRAMS / f"{name}.c", folder, "-w", level, *flags)
               for name, flags in SAMPLES for level in ("-O0", "-O2")]
    cores = [crash.core for crash in crashes]
    few = triage(res, multiply(cores, folder / "few", FEW))
    many = triage(res, multiply(cores, folder / "many", MANY))
    ours, theirs = many.seconds / MANY, mean(map(backtrace_seconds, crashes))
    table.row("processor time for a core", ours / theirs, "x",
              f"{ours:.3f} s against {theirs:.3f} s; {len(many.report['buckets'])} buckets",
              at_most=3)
    table.row(f"driver's memory, {FEW} cores to {MANY:,}", many.megabytes / few.megabytes, "x",
              f"{few.megabytes:.1f} MB to {many.megabytes:.1f} MB", at_most=1.1)
    again = triage(res, folder / "many")
    table.row("a second run, against the first", many.seconds / again.seconds, "x",
              f"{again.seconds:.2f} s; {again.report['cached']:,} from the cache", at_least=10)
