"""res-could, and how a location and a condition are put in the machine's terms."""

from __future__ import annotations

import re
from collections.abc import Sequence

import gdb

from . import target
from .command import COMPLETERS, Command, Options, seconds
from .server import encode_range


def hypothesis(text: str) -> tuple[str, str | None]:
    location, *condition = re.split(r"(?:^|\s+)if(?=[\s(]|$)", text, maxsplit=1)
    if not location or (condition and not condition[0].strip()):
        raise ValueError("a location, as for break, and perhaps `if` and a condition")
    return location, condition[0].strip() if condition else None


COMPLETERS[hypothesis] = gdb.COMPLETE_LOCATION


def _addresses(location: str) -> list[int]:
    """Where a breakpoint would go."""
    # A breakpoint would be left pending where this raises the error that names the cause.
    rest, _ = gdb.decode_line(location)
    if rest:
        raise gdb.GdbError(f"{rest.strip()} is no location; put `if` before a condition.")
    breakpoint = gdb.Breakpoint(location, internal=True)
    try:
        addresses = [place.address for place in getattr(breakpoint, "locations")]
    finally:
        breakpoint.delete()
    if not any(addresses):
        raise gdb.GdbError(f"There is no code at {location}.")
    return addresses


def _refuse_locals(condition: str, address: int) -> None:
    blocks = [gdb.block_for_pc(pc) for pc in (address, int(gdb.selected_frame().pc()))]
    for name in re.findall(r"(?<![\w$.])(?<!->)[A-Za-z_]\w*", condition):
        for block in filter(None, blocks):
            symbol = gdb.lookup_symbol(name, block)[0]
            if symbol and symbol.needs_frame:
                raise gdb.GdbError(f"A condition at an address cannot use a local such as {name}; "
                                   "give a line, or use registers.")


def _unfolded(condition: str) -> str:
    """gdb folds a constant that is divided by 0 to itself, so each dividend is made to vary."""
    return re.sub(r"'(?:\\.|[^'])*'|([/%])",
                  lambda found: f"*($rip == $rip){found[1]}" if found[1] else found[0], condition)


def _compile(location: str, condition: str, addresses: list[int]) -> list[tuple[int, str]]:
    """gdb's bytecode for remote agents is the one form that has the variables' locations."""
    try:
        if not location.startswith("*"):
            listing = target.run(f"maint agent-eval -at {location}, {_unfolded(condition)}")
            scopes = re.findall(r"^Scope: (\w+)$(.*?end)$", listing, re.MULTILINE | re.DOTALL)
            return [(int(address, 16), code) for address, code in scopes]
        # -at takes no address, and without it the scope is the present one.
        _refuse_locals(condition, addresses[0])
        return [(addresses[0], target.run(f"maint agent-eval {_unfolded(condition)}"))]
    except gdb.error as error:
        raise gdb.GdbError(f"Cannot ask about {condition} there: {error}") from None


def _goals(location: str, condition: str | None) -> list[Options]:
    addresses = _addresses(location)
    places: Sequence[tuple[int, str | None]] = [(address, None) for address in addresses]
    if condition:
        places = _compile(location, condition, addresses)
    return [{"range": encode_range(pc, pc), "condition": code} for pc, code in places]


def _stretch(text: str) -> Options:
    """gdb says where the first location ends, since a C++ name may have commas of its own."""
    rest = (gdb.decode_line(text)[0] or "").strip()
    start = end = text
    if rest.startswith(","):
        start, end = text[:-len(rest)].strip(), rest[1:].strip()
    if not end:
        raise gdb.GdbError("A second location must follow the comma.")
    ends = {name: [encode_range(pc, pc + 1) for pc in _addresses(location)]
            for name, location in (("start", start), ("end", end))}
    return {**ends, "line": not end.startswith("*")}


class Could(Command):
    """Test a hypothesis against the core.
    Usage: res-could [-assume] [-timeout S] [-json] LOCATION [if CONDITION]
           res-could -preempted [-assume] [-json] LOCATION[, LOCATION]

    Could LOCATION have run before the failure, with CONDITION true just before it?
    The answer is yes, with a history in which it did; no, with the contradiction
    and how far back that holds; or undecided.  LOCATION is as for break.
    CONDITION is an expression on integers and pointers, in the scope of LOCATION.
    With threads, the question is about the selected one.

      -preempted  Could the thread have been preempted between the two locations,
                  or within the one line, by one that touched what it uses there?
      -assume     If it could, switch to that history and go there.  What rests on
                  the assumption is guessed.
      -timeout S  Try for S seconds, not one.
      -json       Report as JSON.
    """

    name = "res-could"
    options = {"preempted": None, "assume": None, "timeout": seconds, "json": None}
    operand = hypothesis

    def run(self, options: Options) -> None:
        self.session.require_history()
        location, condition = options.pop("operand")
        if options.pop("preempted", False):
            if condition or "timeout" in options:
                raise self.refuse("-preempted goes with no condition and no -timeout")
            call, question = "preempted", _stretch(location)
        else:
            call, question = "could", {"goals": _goals(location, condition)}
        if "assume" in options:
            self.session.make_history(call, **question, **options)
        else:
            self.session.report(call, **question, **options)
