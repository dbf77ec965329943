"""Words the task for one core, and reads its outcome."""

import dataclasses
import json
import os
import signal
from dataclasses import dataclass
from urllib.parse import unquote

from ..command import Row, options
from ..records import build
from .files import Binary, complaint
from .findings import Finding
from .runner import Outcome

# These come from the operator, or from the kernel when it is short of memory.
OUTSIDE_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
# A core that ran out of time with less of it on a processor may do better on a quieter machine.
FAIR_SHARE = 0.4
# What `res synth` advises, which has no place here.
PROGRAM_ADVICE = "; give the program"


@dataclass(frozen=True)
class Settings:
    """All paths are absolute."""

    command: str
    seconds: float
    mebibytes: int
    sysroot: str | None
    binaries: list[Binary]

    @property
    def environment(self) -> dict[str, str]:
        """What a cluster's workers must see as the driver does."""
        return {"RES_FROM_START": os.environ.get("RES_FROM_START", "auto")}


def offers(settings: Settings) -> bytes:
    return b"".join(os.fsencode(f"{binary.build_id}\0{binary.path}\0")
                    for binary in settings.binaries)


def command_line(core: str, settings: Settings, earlier: Finding | None) -> list[str]:
    """The work ends early if the same files are found as for `earlier`."""
    return [settings.command, "triage-core",
            *options(seconds=settings.seconds, mebibytes=settings.mebibytes,
                     sysroot=settings.sysroot, unless=earlier and earlier.survey), core]


def _told(output: bytes) -> Row:
    """The last line is empty, or was cut short."""
    return {key: value for line in output.split(b"\n")[:-1]
            for key, value in json.loads(line).items()}


def is_repeatable(outcome: Outcome, settings: Settings) -> bool:
    status, output, _, worked = outcome
    row = _told(output)
    if "time" in (status, row.get("limit")) or "unscreened" in row:
        return worked >= settings.seconds * FAIR_SHARE
    return status != "stopped" and not (isinstance(status, int) and -status in OUTSIDE_SIGNALS)


def _mishap(status: int | str, errors: bytes, settings: Settings) -> str | None:
    if status == "time":
        return f"the limit of {settings.seconds:g} s was reached; see --timeout"
    if status == "memory":
        return f"the limit of {settings.mebibytes} MiB was reached; see --memory"
    if isinstance(status, int) and status < 0:
        return f"res was ended by a signal ({signal.strsignal(-status)})"
    return complaint(errors) if status else None


def _problem(core: str, mishap: str) -> str:
    reason, lacks_program, _ = mishap.removeprefix(core + " ").partition(PROGRAM_ADVICE)
    return f"no program: {reason}; pass --binaries or --sysroot" if lacks_program else reason


def _decode_path(text: str | None) -> str | None:
    return text and unquote(text, errors="surrogateescape")


def read_outcome(core: str, settings: Settings, outcome: Outcome) -> Finding:
    status, output, errors, _ = outcome
    row = _told(output)
    mishap = _mishap(status, errors, settings)
    if not row:
        return Finding(core, problem=_problem(core, mishap or "res said nothing"))
    for module in row["modules"]:
        module.update(name=_decode_path(module["name"]), path=_decode_path(module["path"]))
    finding = build(Finding, dataclasses.asdict(Finding(core)) | row)
    if "limit" in row and not (finding.cause and finding.cause.grade != "guessed"):
        mishap = _mishap(row["limit"], errors, settings)
    if mishap:
        finding.warnings.append(f"the search for a cause ended early: {mishap}")
    if "unscreened" in row:
        finding.warnings.append("the screening for hardware errors ran out of time; see --timeout")
    return finding
