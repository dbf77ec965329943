"""Making and replaying a long history, against gdb's `record full`."""

import re
from dataclasses import dataclass
from statistics import median

from debugger import position

from .timing import HERE, TimedDebugger, crash_of

STEPS = 10_000_000
# Recording all of them would take a quarter of an hour.
RECORDED_STEPS = 100_000
REPEATS = 3
STOPS = {"breakpoint": ("break {before}", "Breakpoint"),
         "watchpoint": ("watch phase", "New value = ")}


@dataclass
class Run:
    """The rates are in steps a second."""

    making: float
    reversing: dict
    megabytes: float = 0
    line_seconds: float = 0


def loop_of(folder, steps):
    """The loop, with about that many steps, and never fewer."""
    fewest_steps_a_round = 15
    return crash_of(HERE / "digest.c", folder, f"-DROUNDS={-(-steps // fewest_steps_a_round)}")


def reverse_to(gdb, crash, kind):
    """The seconds that reverse-continue takes to cross the loop."""
    setting, stop = STOPS[kind]
    gdb("delete")
    gdb(setting.format(before=crash.place("before")))
    return gdb.timed("reverse-continue", stop)


def record(res, crash):
    with TimedDebugger(res, crash.program) as gdb:
        for command in ("tbreak main", "run", "set record full insn-number-max unlimited",
                        "record full", f"tbreak {crash.place('after')}"):
            gdb(command)
        seconds = gdb.timed("continue", "Temporary breakpoint")
        steps = int(re.search(r"Log contains (\d+) instructions", gdb("info record"))[1])
        # It runs past a hardware watchpoint, and a software one is far slower.  So its best rate
        # stands for both.
        best = steps / reverse_to(gdb, crash, "breakpoint")
        return Run(steps / seconds, dict.fromkeys(STOPS, best))


def replay(res, crash, steps):
    with TimedDebugger(res, crash.program, crash.core) as gdb:
        found, seconds = gdb.synthesize(steps)
        run = Run(found / seconds, {})
        for kind in STOPS:
            seconds = reverse_to(gdb, crash, kind)
            run.reversing[kind] = position(gdb.said) / seconds
            gdb("res-goto 0")
        gdb("delete")
        gdb(f"tbreak {crash.place('after')}")
        gdb("reverse-continue")
        run.line_seconds = gdb.timed("reverse-next", r"/\* loop \*/")
        while "/* loop */" in gdb.said:
            run.line_seconds += gdb.timed("reverse-next", "steps back")
        run.megabytes = gdb.server_peak_megabytes()
        return run


def typical(runs):
    return Run(median(run.making for run in runs),
               {kind: median(run.reversing[kind] for run in runs) for kind in STOPS},
               max(run.megabytes for run in runs), median(run.line_seconds for run in runs))


def against(ours, theirs):
    return ours / theirs, "x", f"{ours:,.0f} steps/s against {theirs:,.0f}"


def measure(res, folder, table):
    table.heading(f"A loop of {STEPS:,} steps, against record full")
    recorded = record(res, loop_of(folder, RECORDED_STEPS))
    whole, tenth = (typical([replay(res, crash, steps) for _ in range(REPEATS)])
                    for steps in (STEPS, STEPS // 10) for crash in [loop_of(folder, steps)])
    table.row("synthesizing, against recording", *against(whole.making, recorded.making),
              at_least=100)
    for kind in STOPS:
        table.row(f"reverse-continue to a {kind}",
                  *against(whole.reversing[kind], recorded.reversing[kind]), at_least=30)
    table.row("reverse-next over the loop", whole.line_seconds, "s")
    table.row("peak memory of res-replay", whole.megabytes, "MB", at_most=300)

    table.heading("The cost of ten times the steps")
    # A tenth more than ten, for noise.
    table.row("time to synthesize", 10 * tenth.making / whole.making, "x", at_most=11)
    for kind in STOPS:
        table.row(f"time to reach the {kind}",
                  10 * tenth.reversing[kind] / whole.reversing[kind], "x", at_most=11)
    table.row("peak memory", whole.megabytes / tenth.megabytes, "x", at_most=11)
