"""Finds the line ranges that let res-replay cross a line in reverse without gdb's help.

gdb asks for one instruction at a time, in the same way for reverse-next as for reverse-stepi.
Only hooks on the commands tell the two apart.
"""

from __future__ import annotations

import functools

import gdb

from . import target
from .server import encode_range

# The reverse commands run these, and so their hooks.
BY_LINE = {"step": True, "next": True, "stepi": False, "nexti": False}
# Lines are looked up in the page of code around the pc, and in this many on either side.
PAGE, NEARBY_PAGES = 4096, 1

_by_line = False


def note_command(by_line: bool) -> None:
    global _by_line
    _by_line = by_line


def _is_defined(command: str) -> bool:
    try:
        return bool(target.run(f"show user {command}"))
    except gdb.error:
        return False


def install_hooks() -> None:
    """Leaves hooks of the user's own alone.  Stepping is then as right, but slower."""
    _lines_between.cache_clear()
    if not any(_is_defined(f"hook-{command}") for command in BY_LINE):
        for command, by_line in BY_LINE.items():
            call = f"__import__('sys').modules[{__name__!r}].note_command({by_line})"
            target.run(f"define hook-{command}\npython {call}\nend")


@functools.lru_cache(maxsize=64)
def _lines_between(start: int, end: int) -> list[tuple[str, str]]:
    lines = []
    while start < end:
        line = gdb.find_pc_line(start)
        if line.last is None or line.last < start:
            start += 1
        else:
            lines.append(encode_range(line.pc, line.last + 1))
            start = line.last + 1
    return lines


def _lines_around(frame: gdb.Frame) -> list[tuple[str, str]]:
    block, page = frame.block(), int(frame.pc()) // PAGE
    while block.superblock and not block.superblock.is_static:
        block = block.superblock
    return _lines_between(max(block.start, (page - NEARBY_PAGES) * PAGE),
                          min(block.end, (page + NEARBY_PAGES + 1) * PAGE))


def _watches_every_step() -> bool:
    return any(point.enabled and point.type == gdb.BP_WATCHPOINT for point in gdb.breakpoints())


def take_lines() -> list[tuple[str, str]]:
    """The entries of gdb's line table that the command now starting may step through."""
    by_line = _by_line
    note_command(False)
    lines: list[tuple[str, str]] = []
    if by_line and not _watches_every_step():
        try:
            frame = gdb.newest_frame()
            lines += _lines_around(frame)
            if caller := frame.older():
                lines += _lines_around(caller)
        except RuntimeError:
            pass  # gdb's way of saying that a frame has no debug information.
    return lines
