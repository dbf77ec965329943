"""The time that each question takes on a history of a million steps."""

from statistics import median

from .timing import HERE, TimedDebugger, crash_of

STEPS = 1_000_000
REPEATS = 3
# Each is put at the core, and has to cross the whole history.
QUESTIONS = {
    "res-why": "ledger.reserve",
    "res-why ledger.volume": "volume",
    "res-suffix": r"loop, .*7,350",
    "res-suffix -from cause": "reserve = NULL",
    "res-suffix -instructions": "ledger.c",
    "res-rwset": r"accounts\[0\.\.4095\]\.balance",
    "res-rwset -all": "transfer::amount",
    "res-rwset -call 500000": "Written",
    "res-last ledger.reserve": "-> .*0x0",
    "res-last $r15": "no earlier change|The next step",
    "res-goto cause": "reserve = NULL",
    "res-print ledger": "volume = ",
}


def measure(res, folder, table):
    table.heading(f"Answers on {STEPS:,} steps")
    crash = crash_of(HERE / "ledger.c", folder)
    with TimedDebugger(res, crash.program, crash.core) as gdb:
        gdb.synthesize(STEPS)
        for question, answer in QUESTIONS.items():
            times = []
            for _ in range(REPEATS):
                gdb("res-goto 0")
                times.append(gdb.timed(question, answer))
            table.row(question, median(times), "s", f"first {times[0]:.2f} s", at_most=1)
