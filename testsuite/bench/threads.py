"""A bare res synth on races; and one race among many idle threads, against three threads."""

from statistics import median

from crashes import PROGRAMS

from .startup import seconds_of
from .timing import crash_of

REPEATS = 5
CROWD = 200
RACES = [("crowd.c", "-DIDLE=0"), ("relay.c",), ("tickets.c",), ("flicker.c",), ("session.cc",)]


def measure_races(res, folder, table):
    table.heading("Bare res synth on threaded programs")
    runs = []
    for name, *flags in RACES:
        for level in ("-O0", "-O2"):
            crash = crash_of(PROGRAMS / name, folder, level, *flags)
            seconds = seconds_of([res, "synth", crash.program, crash.core], "History: ")
            runs.append((seconds, f"{name} {level}"))
    table.row(f"median of {len(runs)} cores", median(seconds for seconds, _ in runs), "s")
    seconds, name = max(runs)
    table.row("slowest", seconds, "s", name, at_most=10)


def measure(res, folder, table):
    measure_races(res, folder, table)
    table.heading("A race among idle threads")
    crashes = [crash_of(PROGRAMS / "crowd.c", folder, "-O2", f"-DIDLE={n}") for n in (1, CROWD)]
    runs = [[seconds_of([res, "synth", crash.program, crash.core], "Cause:   rotate")
             for crash in crashes] for _ in range(REPEATS)]
    few, many = map(median, zip(*runs))
    table.row(f"{CROWD} idle threads against 3 threads", many / few, "x",
              f"{many:.2f} s against {few:.2f} s", at_most=3)
