"""Colour, as `set style` has it.  gdb lets Python write only raw escape sequences."""

from __future__ import annotations

import os
import re

import gdb

STYLES = ("function", "filename", "variable", "address", "metadata", "highlight")
COLOURS = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
INTENSITIES = {"bold": "1", "dim": "2"}
FOREGROUND, BACKGROUND = 30, 40
ESCAPE = r"\x1b\[[0-9;]*m"

_has_prompted = False
_width_at_prompt: object = None


def note_prompt() -> None:
    """Only the console prompts: MI and -batch do not."""
    global _has_prompted, _width_at_prompt
    _has_prompted, _width_at_prompt = True, gdb.parameter("width")


def _is_captured() -> bool:
    """gdb lifts the limit on the width while `pipe` or Python takes a command's output."""
    return _width_at_prompt is not None and gdb.parameter("width") is None


def _colour_code(setting: str, base: int) -> str:
    colour = str(gdb.parameter(setting))
    if colour in COLOURS:
        return str(base + COLOURS.index(colour))
    return f"{base + 8};5;{colour}" if colour.isdigit() else ""


def _code(style: str) -> str:
    parts = [_colour_code(f"style {style} foreground", FOREGROUND),
             _colour_code(f"style {style} background", BACKGROUND),
             INTENSITIES.get(str(gdb.parameter(f"style {style} intensity")), "")]
    return ";".join(filter(None, parts))


def palette() -> dict[str, str]:
    """For each style, the parameters of its escape sequence.  Empty where colour is not wanted."""
    is_terminal = os.isatty(1) and os.environ.get("TERM", "dumb") != "dumb"
    if not (_has_prompted and is_terminal and gdb.parameter("style enabled")) or _is_captured():
        return {}
    return {style: _code(style) for style in STYLES}


def styled(style: str, text: str) -> str:
    code = palette().get(style)
    return f"\x1b[{code}m{text}\x1b[m" if code else text


def cut(line: str, start: int, width: int) -> str:
    """That many columns from `start` on, with all of the escape sequences."""
    pieces, column = re.split(f"({ESCAPE})", line), 0
    for index in range(0, len(pieces), 2):
        text = pieces[index]
        pieces[index] = text[max(start - column, 0):max(start + width - column, 0)]
        column += len(text)
    return "".join(pieces)
