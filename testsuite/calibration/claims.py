"""What RES says about a core, which is all that it is given."""

import json
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from .recording import REGISTERS, Recording

ALL_ROWS = 10**9


class Value(NamedTuple):
    register: int  # an index of REGISTERS
    grade: str
    value: int


class Claim(NamedTuple):
    """One step of `res trace`."""

    position: int
    lwp: int
    pc: int
    grade: str
    summary: bool = False
    values: tuple[Value, ...] = ()


class Rival(NamedTuple):
    """An alternative: it has `pc` as the step at `position`."""

    position: int
    pc: int
    margin: float


def _ask(*command: object) -> list[dict[str, Any]]:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, input="")
    if done.returncode:
        raise RuntimeError(f"{' '.join(done.args)}: status {done.returncode}\n{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def synthesize(res: Path, recording: Recording, suffix: Path, *limits: str) -> dict[str, Any]:
    [report] = _ask(res, "synth", recording.program, recording.core, "-o", suffix, "--json",
                    *limits)
    return report


def read_claims(res: Path, suffix: Path, last: int = ALL_ROWS) -> list[Claim]:
    """Newest first."""
    return [Claim(row["position"], row["lwp"], int(row["pc"], 16), row["grade"],
                  row["kind"] == "summary",
                  tuple(Value(REGISTERS.index(name), grade, int(value, 16))
                        for grade, known in row["registers"].items()
                        for name, value in known.items()))
            for row in _ask(res, "trace", suffix, "--last", last, "--json")]


def read_rivals(res: Path, suffix: Path) -> list[Rival]:
    rows = _ask(res, "gdb", "-nx", "-batch", "-readnever", "-ex", f"res-load '{suffix}'",
                "-ex", f"res-suffix -alternatives -json -count {ALL_ROWS}")
    return [Rival(row["newest"], int(row["other"]["pc"], 16), row["margin"]) for row in rows]
