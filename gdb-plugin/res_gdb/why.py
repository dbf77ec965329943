"""res-why, and how an expression is turned into a place in the machine."""

from __future__ import annotations

import re

import gdb

from . import expressions
from .command import COMPLETERS, Command, Options

WORD_SIZE = 8


def expression(text: str) -> str:
    return text


COMPLETERS[expression] = gdb.COMPLETE_EXPRESSION


def _whole_register(name: str) -> str:
    """The engine's name for the register that begins with gdb's."""
    if found := re.fullmatch(r"[xyz]mm(\d+)", name):
        return f"zmm{found[1]}.0"
    if found := re.fullmatch(r"(r\d+)[dwlb]", name):
        return found[1]
    if found := re.fullmatch(r"e?([abcd])[xl]", name):
        return f"r{found[1]}x"
    if found := re.fullmatch(r"e?(si|di|bp|sp)l?", name):
        return f"r{found[1]}"
    return name


def _register_of(text: str) -> str | None:
    if re.fullmatch(r"\$[a-z]\w*", text):
        return text[1:]
    # Python has no way to ask where a variable is, but gdb says so when it has no address.
    try:
        gdb.parse_and_eval(f"&{text}")
    except gdb.error as refusal:
        if found := re.search(r"which is in register \$(\w+)", str(refusal)):
            return found[1]
    return None


def _locate(text: str, value: gdb.Value) -> Options:
    if value.address is not None:
        return expressions.lvalue(text, value).encode()
    if value.type.code != gdb.TYPE_CODE_VOID and (register := _register_of(text)):
        return {"register": _whole_register(register), "frame": expressions.frames_below(),
                "size": max(1, min(value.type.sizeof, WORD_SIZE))}
    raise gdb.GdbError(f"{text} is neither in memory nor in a register; "
                       "ask about what it is computed from.")


class Why(Command):
    """Explain the failure, or where a value came from.
    Usage: res-why [-json] [EXPR]

    Follows the failing value back to its cause, and leaves out mere copies.
    With EXPR, follows that variable, field or register from the current position.
    Each row has its position and its grade; > marks the cause.

      -json  Report as JSON.
    """

    name = "res-why"
    options = {"json": None}
    operand = expression

    def run(self, options: Options) -> None:
        text = options.pop("operand")
        if text and self.session.replaying:
            options.update(_locate(text, expressions.evaluate(self.session, text)), label=text)
        self.session.report("why", **options)
