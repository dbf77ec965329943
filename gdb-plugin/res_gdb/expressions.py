"""Evaluates the user's expressions, and says why where that cannot be done."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import gdb

from .server import encode_range
from .session import Session

REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
BIT_FIELD_TYPES = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM)


def _names_in_scope() -> Iterator[str]:
    try:
        block: Any = gdb.selected_frame().block()
    except RuntimeError:
        return  # The frame has no debug information.
    while block:
        yield from (symbol.name for symbol in block if symbol.is_variable or symbol.is_argument)
        block = block.superblock


def _with_suggestion(complaint: str) -> str:
    import difflib

    missing = re.match(r'No symbol "(.*)" in current context', complaint)
    near = difflib.get_close_matches(missing[1], list(_names_in_scope()), 1) if missing else []
    return f"{complaint} Did you mean {near[0]}?" if near and near[0].isprintable() else complaint


def explain(session: Session, expression: str, error: gdb.error) -> gdb.GdbError:
    complaint = str(error)
    if "optimized out" in complaint:
        return optimised_out(expression)
    if "not available" in complaint:
        return gdb.GdbError(f"{expression} needs a register whose value is unknown here.")
    unreadable = re.match(r"Cannot access memory at address (0x[0-9a-f]+)", complaint)
    if unreadable and session.replaying:
        address = int(unreadable[1], 16)
        if session.is_mapped(address):
            return gdb.GdbError(f"{expression} needs the memory at {address:#x}, "
                                "whose value is unknown here.")
    return gdb.GdbError(_with_suggestion(complaint))


def optimised_out(expression: str) -> gdb.GdbError:
    return gdb.GdbError(f"{expression} is optimised out here; "
                        "go to a position where it is in use, and ask again.")


def evaluate(session: Session, expression: str) -> gdb.Value:
    """Its value, or for a reference the referent's.  That has not been read yet."""
    try:
        value = gdb.parse_and_eval(expression)
        if value.type.strip_typedefs().code in REFERENCES:
            value = value.referenced_value()
        # Asking reads the value, which fails where memory is unknown.
        if value.address is None and not is_aggregate(value) and value.is_optimized_out:
            raise optimised_out(expression)
    except gdb.error as error:
        raise explain(session, expression, error) from None
    return value


def is_aggregate(value: gdb.Value) -> bool:
    return value.type.strip_typedefs().code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION,
                                                gdb.TYPE_CODE_ARRAY)


def extent(value: gdb.Value) -> tuple[str, str]:
    """The addresses of a value in memory, for the server."""
    start = int(value.address)
    return encode_range(start, min(start + max(value.type.sizeof, 1), 2**64 - 1))


class Lvalue(NamedTuple):
    """Some memory, as an expression named it at one position."""

    pointer: gdb.Value  # To it, or to the struct that holds the bit-field.
    bit_field: gdb.Field | None = None

    def read(self) -> gdb.Value:
        whole = self.pointer.dereference()
        return whole[self.bit_field] if self.bit_field else whole

    def encode(self) -> dict[str, object]:
        if not self.bit_field:
            return {"range": extent(self.read())}
        skipped, shift = divmod(getattr(self.bit_field, "bitpos"), 8)
        start, width = int(self.pointer) + skipped, min(self.bit_field.bitsize, 64 - shift)
        return {"range": encode_range(start, start + (shift + width + 7) // 8),
                "mask": f"{(2**width - 1) << shift:x}",
                "signed": getattr(self.read().type.strip_typedefs(), "is_signed")}


def _find_bit_field(holder: gdb.Value, name: str) -> Lvalue | None:
    if holder.type.strip_typedefs().code in REFERENCES:
        holder = holder.referenced_value()
    if holder.type.strip_typedefs().code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ARRAY):
        holder = holder.dereference()
    if holder.address is None or not is_aggregate(holder):
        return None
    fields = holder.type.strip_typedefs().fields()
    for field in fields:
        if field.name == name:
            return Lvalue(holder.address, field) if field.bitsize else None
    inner = (_find_bit_field(holder[field], name) for field in fields
             if field.is_base_class or not (field.name or field.bitsize))
    return next(filter(None, inner), None)


def _is_member_of_this(name: str) -> bool:
    return bool(gdb.lookup_symbol(name)[1])


def lvalue(text: str, value: gdb.Value) -> Lvalue:
    """For a value that has an address, which gdb also gives a bit-field."""
    member = re.fullmatch(r"(?:(.*)(?:\.|->))?\s*(\w+)", re.sub(r"^\((.*\w)\)$", r"\1", text))
    found = None
    if member and value.type.strip_typedefs().code in BIT_FIELD_TYPES:
        try:
            if member[1] or _is_member_of_this(member[2]):
                found = _find_bit_field(gdb.parse_and_eval(member[1] or "this"), member[2])
        except gdb.error:
            pass  # What precedes the name is no expression by itself.
    if found and found.read().address == value.address:
        return found
    return Lvalue(value.address)


def frames_below() -> int:
    """How many calls lie between the selected frame and the innermost.  Inlined ones have none."""
    count, frame = 0, gdb.selected_frame().newer()
    while frame is not None:
        count += frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME)
        frame = frame.newer()
    return count
