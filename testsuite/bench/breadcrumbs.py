"""What breadcrumbs cost beside a plain clang build, and how soon plans lead to a cause."""

import os
import re
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

from recurring import FOLDER, INPUTS, build, refine

from .timing import HERE

GALLERY = HERE / "gallery.c"
FLAGS = ["-O2", "-pthread", "-lm"]
LIMITS = ["--steps", "30000"]
REPEATS = 15
TIMED_PICTURES, COUNTED_PICTURES = 200, 40
LOCKINGS = 100_000


def seconds_of(command, environment):
    """Of CPU time, with what it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    said = subprocess.check_output(command, input=b"p" * TIMED_PICTURES, env=environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, said


def instructions_of(command, environment=None):
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    said = subprocess.run([*counter, *command], input="p" * COUNTED_PICTURES, env=environment,
                          capture_output=True, text=True, check=True).stderr
    return int(re.search(r"I\s+refs:\s+([\d,]+)", said)[1].replace(",", ""))


def slowdown(plain, other, environment=None):
    """In percent: of the least CPU time among runs that take turns, and of instructions."""
    runs = [(seconds_of(plain, None), seconds_of(other, environment)) for _ in range(REPEATS)]
    if any(before[1] != after[1] for before, after in runs):
        raise SystemExit(f"{other} does not print what {plain} does")
    before, after = (min(seconds for seconds, _ in side) for side in zip(*runs))
    return (100 * (after / before - 1),
            100 * (instructions_of(other, environment) / instructions_of(plain) - 1))


def gallery_input(random):
    def commands():
        return "".join(random.choices(["p", "oo", "opo"], k=20))
    return f"{commands()}tc{commands()}t"


def measure_recurrences(res, folder, table):
    table.heading("Recurrences until the cause is reached, after a core without breadcrumbs")
    counts = []
    for name, make_input in INPUTS.items():
        for level in "-O0", "-O2":
            found = refine(res, FOLDER / name, Path(tempfile.mkdtemp(dir=folder)), make_input,
                           [level], LIMITS).recurrences
            if not found:
                raise SystemExit(f"{name} {level}: " + ("no plan was needed" if found == 0 else
                                                        "no plan led to the cause"))
            counts.append(found)
    table.row(f"Mean of {len(counts)} builds", mean(counts), "", f"at most {max(counts)}",
              at_most=4)


def measure_recording(res, folder, table, plain):
    def built(*options):
        return build(res, GALLERY, Path(tempfile.mkdtemp(dir=folder)), *options, *FLAGS).program

    table.heading("Slowdown of stb's PNG and JPEG coders, against plain clang -O2")
    loop = refine(res, GALLERY, Path(tempfile.mkdtemp(dir=folder)), gallery_input, FLAGS, LIMITS)
    if not loop.recurrences:
        raise SystemExit("gallery.c: no plan led to the cause")
    time, count = slowdown([plain], [loop.plan.with_name(GALLERY.stem)])
    entries = len(loop.plan.read_text().splitlines()) - 1
    table.row("A plan, in instructions", count, "%", f"{time:+.1f}% of time; {entries} entries "
              f"after {loop.recurrences} recurrences", at_most=3)

    profile = folder / "profile"
    subprocess.run([built("--train")], input=b"poo", capture_output=True, check=True,
                   env={"RES_PROFILE": profile})
    for which in "all", "static", "combined", "dynamic":
        options = ["--profile", profile] if which in ("combined", "dynamic") else []
        time, count = slowdown([plain], [built("--branches", which, *options)])
        table.row(f"--branches {which}, in time", time, "%", f"{count:+.1f}% of instructions",
                  at_most=60)


def measure_fingerprints(res, folder, table, plain):
    table.heading("Slowdown with lock fingerprints")
    preloaded = {**os.environ, "LD_PRELOAD": str(res.parent / "breadcrumbs" / "libres-locks.so")}
    time, count = slowdown([plain, "workers"], [plain, "workers"], preloaded)
    table.row("4 workers and a queue, in instructions", count, "%", f"{time:+.1f}% of time",
              at_most=1)
    locking = folder / "locking"
    subprocess.run(["gcc", "-O2", "-o", locking, HERE / "locking.c"], check=True)
    command = [locking, str(LOCKINGS)]
    table.row("Instructions added to a lock and unlock",
              (instructions_of(command, preloaded) - instructions_of(command)) / LOCKINGS, "")


def measure(res, folder, table):
    if not shutil.which("valgrind") or not Path("/usr/include/stb").is_dir():
        raise SystemExit("the benchmark of breadcrumbs needs the packages valgrind and libstb-dev")
    plain = folder / "gallery"
    subprocess.run(["clang", "-g", "-o", plain, GALLERY, *FLAGS], check=True)
    measure_recording(res, folder, table, plain)
    measure_fingerprints(res, folder, table, plain)
    measure_recurrences(res, folder, table)
