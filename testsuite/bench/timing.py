"""What the benchmarks share: their cores, and a gdb that times its commands."""

import json
import re
import tempfile
import time
from pathlib import Path

from crashes import make_crash
from debugger import Debugger

HERE = Path(__file__).parent


def crash_of(source, folder, *flags):
    return make_crash(source, flags, Path(tempfile.mkdtemp(dir=folder)))


class TimedDebugger(Debugger):
    echoes = False

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def timed(self, command, expected=""):
        """The seconds from typing a command to the next prompt.  A wrong answer counts for none."""
        started = time.perf_counter()
        said = self(command)
        seconds = time.perf_counter() - started
        if not re.search(expected, said):
            raise SystemExit(f"{command} should have printed {expected!r}, but printed:\n{said}")
        self.said = said
        return seconds

    def synthesize(self, steps):
        """Gets at least that many steps, and the few before the loop.  Gives count and seconds."""
        limit = steps + steps // 100
        seconds = self.timed(f"res-synth -json -steps {limit} -timeout 100", '"replayed": true')
        found = json.loads(self.said[self.said.index("{"):])["steps"]
        if found < steps:
            raise SystemExit(f"res-synth found only {found:,} of {steps:,} steps")
        return found, seconds

    def server_peak_megabytes(self):
        [server] = self.servers()
        status = Path(f"/proc/{server}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6
