"""Crashes that recur, each time on other input, and the loop of plans that gets to their cause."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, Callable, Sequence

from crashes import PROGRAMS, Crash

FOLDER = PROGRAMS / "recurring"
_RES = Path(os.environ.get("RES", PROGRAMS.parent.parent / "build" / "res"))
HAS_LLVM = (_RES.parent / "breadcrumbs" / "res-cc").exists()
# The events that come before the cause, and again between the cause and the crash.
EVENTS = 60


def _events(random: Random, make: Callable[[], str]) -> str:
    return "".join(make() for _ in range(EVENTS + random.randrange(10)))


def _turnstile(random: Random) -> str:
    def event() -> str:
        return random.choice("cpr")
    return f"{_events(random, event)}=pm{_events(random, event)}="


def _sessions(random: Random) -> str:
    def event() -> str:
        return f"{random.choice('+-')}{random.choice('abc')}{random.choice('defghi')}\n"
    return f"{_events(random, event)}+zy\n?zy\n-yz\n{_events(random, event)}?zy\n"


def _calculator(random: Random) -> str:
    def event() -> str:
        return random.choice("01") + random.choice("012345") + random.choice("abcdefgh")
    return f"{_events(random, event)}07A27O{_events(random, event)}307"


def _meter(random: Random) -> str:
    def event() -> str:
        return f"m {random.randrange(1000)}\n"
    return f"{_events(random, event)}d 20\na 0\nr 500\n{_events(random, event)}a 0\n"


def _packets(random: Random) -> str:
    def event() -> str:
        size = random.randrange(1, 40)
        return f"D{chr(size)}{'.' * size}"
    return f"{_events(random, event)}A\1.R\1.{_events(random, event)}A\1."


def _editor(random: Random) -> str:
    def event() -> str:
        return random.choice(["a", "bc", "du"])
    return f"?{_events(random, event)}xuuuu{_events(random, event)}x"


def _formula(random: Random) -> str:
    def event() -> str:
        return random.choice(["a+b;", "c*(d+e);", "f;"])
    return f"{_events(random, event)}a+b*#;{_events(random, event)}?"


def _machine(random: Random) -> str:
    def event() -> str:
        return random.choice(["a1", "a7", "b", "c2", "c5"])
    return f"{_events(random, event)}dz{_events(random, event)}e"


INPUTS = {"turnstile.c": _turnstile, "sessions.c": _sessions, "calculator.c": _calculator,
          "meter.c": _meter, "packets.c": _packets, "editor.cc": _editor, "formula.c": _formula,
          "machine.c": _machine}


def build(res: Path, source: Path, folder: Path, *options: str | Path) -> Crash:
    """The program, as `res cc` builds it with those options; it has yet to crash."""
    crash = Crash(source, folder / source.stem, folder / "core")
    subprocess.run([res, "cc", *options, "-g", "-o", crash.program, source], check=True)
    return crash


def dump(crash: Crash, text: str, *commands: str, after: Sequence[str] = ()) -> Crash:
    """Has the program crash on that input, which is then gone."""
    folder = crash.program.parent
    (folder / "input").write_text(text)
    script = [*commands, "run <input >/dev/null", *after, "gcore core"]
    subprocess.run(["gdb", "-nx", "-batch", *(word for line in script for word in ("-ex", line)),
                    crash.program], cwd=folder, capture_output=True, check=True)
    (folder / "input").unlink()
    return crash


def explain(res: Path, crash: Crash, *options: str | Path) -> dict[str, Any]:
    """What `res why` says, after `res synth` with those options."""
    suffix = crash.core.with_name("suffix")
    subprocess.run([res, "synth", crash.program, crash.core, "-o", suffix, *options],
                   capture_output=True, check=True)
    return dict(json.loads(subprocess.check_output([res, "why", suffix, "--json"])))


def reaches_cause(crash: Crash, why: dict[str, Any]) -> bool:
    """Whether the marked line is named, as a step of the history, and as more than a guess."""
    cause = why["cause"]
    return bool(cause and cause["line"] == crash.line("cause") and "position" in cause
                and cause["grade"] != "guessed")


@dataclass(frozen=True)
class Refinement:
    recurrences: int | None  # after the plain core; None if the cause was not reached
    plan: Path


def refine(res: Path, source: Path, folder: Path, make_input: Callable[[Random], str],
           flags: Sequence[str], limits: Sequence[str], most: int = 6) -> Refinement:
    """Starts with a core that has no breadcrumbs, and rebuilds with each plan that it leads to."""
    plan = folder / "plan"
    for recurrence in range(most + 1):
        recipe: list[str | Path] = ["--plan", plan] if recurrence else ["--branches", "none"]
        crash = dump(build(res, source, folder, *recipe, *flags), make_input(Random(recurrence)))
        if reaches_cause(crash, explain(res, crash, "--plan", plan, *limits)):
            return Refinement(recurrence, plan)
    return Refinement(None, plan)
