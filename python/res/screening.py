"""Whether a core is the hardware's fault."""

import os
from dataclasses import dataclass
from typing import Literal

from .command import options, rows
from .history import Path
from .records import Grade, Hex, build

HARDWARE_STATUS = 3


@dataclass(frozen=True)
class Finding:
    """One piece of evidence.  A field that does not apply is None."""

    kind: str
    what: str
    pc: Hex | None
    function: str | None
    file: str | None
    line: int | None
    address: Hex | None
    register: str | None
    expected: Hex | None
    found: Hex | None
    bits: list[int] | None


@dataclass(frozen=True)
class Screening:
    verdict: Literal["hardware", "consistent", "inconclusive"]
    grade: Grade | None
    evidence: list[Finding]


def screen(program: Path, core: Path, *, timeout: float | None = None,
           sysroot: Path | None = None) -> Screening:
    """Looks for signs that the hardware failed, for up to `timeout` seconds."""
    [row] = rows("screen", os.path.abspath(program), os.path.abspath(core), "--json",
                 *options(timeout=timeout, sysroot=sysroot), also_done=HARDWARE_STATUS)
    return build(Screening, row)
