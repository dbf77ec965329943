"""Shows values of which only some members are known.  gdb itself gives up on them whole."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import gdb

from . import style
from .expressions import is_aggregate

UNKNOWN = "<unknown>"
# Each member that is looked at by itself costs a request to the server.
MOST_MEMBERS = 2000
# As in gdb's `print repeats`, but shorter: the marks are long.
REPEATS = 3


def _whole(value: gdb.Value) -> str | None:
    """As `print` has it, if all of it is known."""
    try:
        value.fetch_lazy()
        text: str = value.format_string(max_elements=_element_limit(), pretty_structs=False,
                                        pretty_arrays=False)
    except gdb.error:
        return None
    return None if text == "<unavailable>" else text.replace("<unavailable>", UNKNOWN)


def _element_limit() -> int:
    limit = gdb.parameter("print elements")
    return limit if isinstance(limit, int) and limit > 0 else MOST_MEMBERS


def _is_array(value: gdb.Value) -> bool:
    return value.type.strip_typedefs().code == gdb.TYPE_CODE_ARRAY


def _length(array: gdb.Value) -> int:
    low, high = array.type.strip_typedefs().range()
    return int(high - low + 1)


def _members(value: gdb.Value) -> Iterator[tuple[str, gdb.Value]]:
    """The name is empty for an element, and for an anonymous struct or union."""
    if _is_array(value):
        yield from (("", value[index]) for index in range(min(_length(value), _element_limit())))
        return
    for field in value.type.strip_typedefs().fields():
        if hasattr(field, "bitpos") and not field.artificial:
            yield (f"<{field.name}>" if field.is_base_class else field.name or ""), value[field]


def _join_elements(texts: list[str], is_text: bool) -> Iterator[str]:
    for is_unknown, group in itertools.groupby(texts, lambda text: text == UNKNOWN):
        run = list(group)
        if is_unknown and len(run) >= REPEATS:
            yield f"{UNKNOWN} <repeats {len(run)} times>"
        elif is_text and not is_unknown:
            # Each is like 97 'a'.
            characters = (text[text.index("'") + 1:-1] for text in run)
            yield '"' + "".join(characters).replace('"', '\\"').replace("\\'", "'") + '"'
        else:
            yield from run


class Reading:
    """One look at a value, within a limit on the members."""

    def __init__(self) -> None:
        self._left = MOST_MEMBERS

    def _members(self, value: gdb.Value) -> Iterator[tuple[str, gdb.Value]]:
        for member in _members(value):
            if self._left <= 0:
                return
            self._left -= 1
            yield member

    def text(self, value: gdb.Value) -> str:
        whole = _whole(value)
        if whole is not None or not is_aggregate(value):
            return UNKNOWN if whole is None else whole
        texts = [(f"{name} = " if name else "") + self.text(member)
                 for name, member in self._members(value)]
        is_cut = len(texts) < _length(value) if _is_array(value) else self._left <= 0
        if _is_array(value):
            known = [text for text in texts if text != UNKNOWN]
            is_text = value[0].type.sizeof == 1 and all(text.endswith("'") for text in known)
            texts = list(_join_elements(texts, is_text))
        return "{" + ", ".join(texts) + ("...}" if is_cut else "}")

    def data(self, value: gdb.Value) -> object:
        """For JSON: numbers, lists and objects; pointers in hex, and None for what is unknown."""
        if _is_array(value):
            return [self.data(element) for _, element in self._members(value)]
        if is_aggregate(value):
            return {name or f"<{index}>": self.data(member)
                    for index, (name, member) in enumerate(self._members(value))}
        text, code = _whole(value), value.type.strip_typedefs().code
        if text is None or text == "<optimized out>":
            return None
        if code == gdb.TYPE_CODE_PTR:
            return f"{int(value):#x}"
        if code == gdb.TYPE_CODE_BOOL:
            return bool(value)
        if code == gdb.TYPE_CODE_FLT and math.isfinite(float(value)):
            return float(value)
        is_integer = code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR) and value.type.sizeof <= 8
        return int(value) if is_integer else text


def text_of(value: gdb.Value) -> str:
    """Safe for a terminal, whatever the names of its members."""
    text = Reading().text(value)
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def marked(text: str) -> str:
    return text.replace(UNKNOWN, style.styled("metadata", UNKNOWN))
