"""One crash in a large process, against the same crash in a small one."""

from statistics import median
from typing import NamedTuple

from .startup import seconds_of
from .timing import HERE, TimedDebugger, crash_of

REPEATS = 5
CAUSE = "Cause:   find_rate "


class Cost(NamedTuple):
    shell_seconds: float
    gdb_seconds: float
    megabytes: float


def cost_of(res, crash):
    seconds = seconds_of([res, "synth", crash.program, crash.core], CAUSE)
    with TimedDebugger(res, crash.program, crash.core) as gdb:
        return Cost(seconds, gdb.timed("res-synth", CAUSE), gdb.server_peak_megabytes())


def compare(res, folder, gib=0, threads=0, frames=0):
    """The costs of a small core and of that one, taken in turns."""
    crashes = [crash_of(HERE / "large.c", folder, "-O1", "-Wl,-z,now",
                        *map("-D{}={}".format, ("GIB", "THREADS", "FRAMES"), sizes))
               for sizes in ((0, 0, 0), (gib, threads, frames))]
    assert crashes[1].core.stat().st_size > gib << 30
    runs = [[cost_of(res, crash) for crash in crashes] for _ in range(REPEATS)]
    crashes[1].core.unlink()
    return [Cost(*map(median, zip(*costs))) for costs in zip(*runs)]


def measure(res, folder, table):
    table.heading("A large process against a small one")
    names = ("res synth", "res-synth", "memory")
    for name, unit, small, large in zip(names, ("s", "s", "MB"), *compare(res, folder, gib=8)):
        table.row(f"8 GiB: {name}", large / small, "x",
                  f"{large:.2f} {unit} against {small:.2f}", at_most=1.5)
    for what, count in (("threads", 2000), ("frames", 260000)):
        for name, small, large in zip(names[:2], *compare(res, folder, **{what: count})):
            table.row(f"{count:,} {what}: {name}", large - small, "s",
                      f"{large:.2f} s against {small:.2f}", at_most=2)
