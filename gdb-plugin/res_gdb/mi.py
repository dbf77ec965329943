"""The MI twin of each command: -res-synth for res-synth, and so on."""

from __future__ import annotations

import json
import re
from typing import Any

import gdb

from .command import Command

# Not in the stubs for gdb's module.
MICommand: Any = getattr(gdb, "MICommand")


def _converted(data: object) -> object:
    """MI has only strings, lists and tuples, and is strict about the names in a tuple."""
    if isinstance(data, dict):
        return {name: _converted(item) for name, item in data.items()
                if item is not None and re.fullmatch(r"[a-zA-Z][-\w]*", name, re.ASCII)}
    if isinstance(data, list):
        return ["" if item is None else _converted(item) for item in data]
    return data if isinstance(data, str) else json.dumps(data)


class Twin(MICommand):  # type: ignore[misc]
    """Takes the same arguments, and gives what -json would print as rows=[...]."""

    def __init__(self, command: Command) -> None:
        super().__init__(f"-{command.name}")
        self._command = command

    def invoke(self, words: list[str]) -> dict[str, object] | None:
        reports = "json" in self._command.options
        session = self._command.session
        jumps = session.jumps
        with session.capturing() as output:
            self._command.invoke(" ".join(["-json"] * reports + words), False)
        # A jump has answered ^running, and gdb drops a second result.
        if session.jumps != jumps:
            gdb.write(output.getvalue())
            return None
        rows = [_converted(json.loads(line)) for line in output.getvalue().splitlines()]
        return {"rows": rows} if reports else None
