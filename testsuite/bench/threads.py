"""One race among many idle threads, against the same race among three threads."""

from statistics import median

from crashes import PROGRAMS

from .startup import seconds_of
from .timing import crash_of

REPEATS = 5
CROWD = 200


def measure(res, folder, table):
    table.heading("A race among idle threads")
    crashes = [crash_of(PROGRAMS / "crowd.c", folder, "-O2", f"-DIDLE={n}") for n in (1, CROWD)]
    runs = [[seconds_of([res, "synth", crash.program, crash.core], "Cause:   rotate")
             for crash in crashes] for _ in range(REPEATS)]
    few, many = map(median, zip(*runs))
    table.row(f"{CROWD} idle threads against 3 threads", many / few, "x",
              f"{many:.2f} s against {few:.2f} s", at_most=3)
