"""res repro on a deadlock behind 1,024 branches that depend on input."""

import tempfile
from pathlib import Path

from deadlocks import SHAPES, make_deadlock

from .startup import seconds_of

BRANCHES = 1024


def measure(res, folder, table):
    table.heading(f"res repro of a deadlock behind {BRANCHES:,} branches")
    for shape in SHAPES:
        for level in ("-O0", "-O2"):
            place = Path(tempfile.mkdtemp(dir=folder))
            crash = make_deadlock(place, shape, BRANCHES, level)
            command = [res, "repro", crash.program, crash.core, "-o", place / "repro"]
            table.row(f"{shape} {level}", seconds_of(command, "Reproduced: "), "s", at_most=60)
