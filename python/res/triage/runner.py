"""Runs one command within limits.

This is the whole of a task.  It is sent to a cluster's workers by value, so it must import nothing
from this package.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

POLL_SECONDS = 0.05

# The exit status, or "time", "memory" or "stopped"; standard output; standard error; and roughly
# the seconds of processor time.
Outcome = tuple[int | str, bytes, bytes, float]


def _mebibytes_of(pid: int) -> float:
    """Mapped files, such as the core, do not count: the kernel can drop their pages."""
    resident, of_files = Path(f"/proc/{pid}/statm").read_text().split()[1:3]
    return (int(resident) - int(of_files)) * os.sysconf("SC_PAGE_SIZE") / (1 << 20)


def _processor_seconds_of(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def run(words: list[str], given: bytes, environment: dict[str, str], seconds: float,
        mebibytes: int, is_stopped: Callable[[], bool] = bool) -> Outcome:
    deadline, worked = time.monotonic() + seconds, 0.0
    with tempfile.TemporaryFile() as source:
        source.write(given)
        source.seek(0)
        process = subprocess.Popen(words, stdin=source, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, env=os.environ | environment)
    with process:
        while True:
            try:
                left = deadline - time.monotonic()
                output, errors = process.communicate(timeout=max(min(POLL_SECONDS, left), 0))
                return process.returncode, output, errors, worked
            except subprocess.TimeoutExpired:
                worked = _processor_seconds_of(process.pid)
                limit = ("stopped" if is_stopped() else
                         "memory" if _mebibytes_of(process.pid) > mebibytes else
                         "time" if time.monotonic() >= deadline else None)
            if limit:
                process.kill()
                output, errors = process.communicate()
                return limit, output, errors, worked
