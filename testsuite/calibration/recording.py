"""Runs the recorder, and reads the steps that really ran."""

import struct
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

REGISTERS = "rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15".split()
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C", "PYTHONHASHSEED": "0"}
EXIT_ENDED = 2


class Step(NamedTuple):
    pc: int
    registers: Sequence[int]  # REGISTERS, just before the instruction


class ProgramEnded(Exception):
    """It neither crashed nor got as far as the stop."""


@dataclass(frozen=True)
class Recording:
    program: Path
    folder: Path

    @property
    def core(self) -> Path:
        return self.folder / "core"

    def threads(self) -> dict[int, list[Step]]:
        """The steps of each lwp, newest first."""
        threads = defaultdict(list)
        for lwp, pc, *registers in struct.iter_unpack(f"<{2 + len(REGISTERS)}Q",
                                                      (self.folder / "steps").read_bytes()):
            threads[lwp].append(Step(pc, registers))
        return {lwp: steps[::-1] for lwp, steps in threads.items()}


def recorder_beside(res: Path) -> Path:
    """`res` is the command in a build tree."""
    return res.absolute().parent / "testsuite" / "calibration" / "record"


def symbols(program: Path) -> dict[str, int]:
    listing = subprocess.check_output(["nm", "--defined-only", program], text=True)
    return {name: int(address, 16) for address, _, name in map(str.split, listing.splitlines())}


@dataclass(frozen=True)
class Run:
    """A command, which can be run any number of times.  Its files go in `folder`."""

    recorder: Path
    folder: Path
    program: Path
    arguments: Sequence[str] = ()
    stdin: Path = Path("/dev/null")

    def count_syscalls(self) -> int:
        return int(self._run("--count-syscalls"))

    def record_crash(self) -> Recording:
        """From the first instruction of main."""
        addresses = symbols(self.program)
        self._run(f"--from={addresses['main'] - addresses['_start']}")
        return Recording(self.program, self.folder)

    def record_stop(self, syscalls: int, steps: int) -> Recording:
        """That many steps, which begin after that many system calls."""
        self._run(f"--skip-syscalls={syscalls}", f"--stop-after={steps}")
        return Recording(self.program, self.folder)

    def dump_crash(self, seconds: float | None = None,
                   prepare: Callable[[], None] | None = None) -> Recording:
        """At full speed, and so with no steps."""
        self._run("--at-crash", timeout=seconds, preexec_fn=prepare)
        return Recording(self.program, self.folder)

    def dump_flip(self, syscalls: int, steps: int, bit: int, in_memory: bool,
                  within: int) -> Recording:
        """Flips a bit at that stop.  The program must then fail `within` so many steps."""
        self._run(f"--skip-syscalls={syscalls}", f"--stop-after={steps}", f"--flip={bit}",
                  f"--within={within}", *(["--in-memory"] if in_memory else []))
        return Recording(self.program, self.folder)

    def _run(self, *options: str, **limits: Any) -> str:
        with self.stdin.open() as stdin:
            done = subprocess.run([self.recorder, *options, self.program, *self.arguments],
                                  cwd=self.folder, env=ENVIRONMENT, stdin=stdin,
                                  capture_output=True, text=True, errors="replace", **limits)
        if done.returncode:
            raise (ProgramEnded if done.returncode == EXIT_ENDED else RuntimeError)(done.stderr)
        return done.stdout
