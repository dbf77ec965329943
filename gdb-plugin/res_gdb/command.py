"""What the res-* commands have in common: options, completion and errors."""

from __future__ import annotations

import math
import os
import re
import textwrap
from collections.abc import Callable
from typing import Any

import gdb

from .session import Session

Options = dict[str, Any]
# Turns an option's text into its value, or raises ValueError with what it needs.  None is a flag.
Converter = Callable[[str], object] | None

# JSON, which carries it to the server, has no larger integers.
LARGEST_COUNT = 2**63 - 1
# Bounds the depth of an expression, which gdb evaluates by recursion until its stack overflows.
MOST_CHARACTERS = 8192
NAMED_POSITIONS = ("failure", "cause")


def count(text: str) -> int:
    """Accepts the commas that positions are printed with."""
    digits = text.replace(",", "")
    if not re.fullmatch(r"[0-9]{1,19}", digits) or not 0 < int(digits) <= LARGEST_COUNT:
        raise ValueError("a whole number above 0")
    return int(digits)


def number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise ValueError("a whole number")
    return int(text)


def seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or not 0 < float(text) < math.inf:
        raise ValueError("a number of seconds above 0")
    return float(text)


def position(text: str) -> str:
    if text not in NAMED_POSITIONS and not re.fullmatch(r"[0-9]{1,19}", text.replace(",", "")):
        raise ValueError("a position: a number of steps back from the core, failure or cause")
    return text


def expression(text: str) -> str:
    if not text:
        raise ValueError("an expression")
    return text


def path(text: str) -> str:
    words = gdb.string_to_argv(text)
    if len(words) != 1:
        raise ValueError("one file name, in quotes if it has spaces")
    return os.path.abspath(os.path.expanduser(words[0]))


COMPLETERS: dict[Converter, int] = {expression: gdb.COMPLETE_EXPRESSION,
                                    path: gdb.COMPLETE_FILENAME}


def _complete_expression(text: str, word: str) -> list[str]:
    """gdb would take the options for part of the expression, and so miss a struct's members."""
    kept = len(f"print {text}") - len(word)
    lines = (gdb.execute(f"complete print {text}", to_string=True) or "").splitlines()
    return [line[kept:] for line in lines if "*** List may be truncated" not in line]


def help_text(docstring: str | None) -> str:
    summary, _, rest = (docstring or "").partition("\n")
    return f"{summary}\n{textwrap.dedent(rest)}".strip()


class Command(gdb.Command):
    """Subclasses give a name, options, perhaps an operand, and run().  The docstring is the help.

    Options come first, and may be shortened.  run() gets them by name, without the dash, and the
    operand as "operand".
    """

    name: str
    options: dict[str, Converter] = {}
    operand: Converter = None
    repeats = False  # Whether an empty line runs it again.

    def __init__(self, session: Session) -> None:
        self.session = session
        self.__doc__ = help_text(self.__doc__)
        super().__init__(self.name, gdb.COMMAND_RUNNING)

    def run(self, options: Options) -> None:
        raise NotImplementedError

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not self.repeats:
            self.dont_repeat()
        try:
            self.session.tidy()
            self.run(self._parse(argument))
        except gdb.error as error:
            # Anything but a GdbError is printed as a fault in the plugin.
            raise gdb.GdbError(str(error)) from None

    def complete(self, text: str, word: str | None) -> list[str] | int:
        *before, last = text.split(" ")
        if last.startswith("-"):
            # gdb replaces only what it takes for the word, which may leave out the dash.
            kept = len(last) - len(word or "")
            return [f"-{name}"[kept:] for name in self.options if name.startswith(last[1:])]
        named = [name for name in map(self._option_named, before) if name]
        convert = (self.options[named[-1]] if named else None) or type(self).operand
        if convert is position:
            return [name for name in NAMED_POSITIONS if name.startswith(last)]
        completer = COMPLETERS.get(convert, gdb.COMPLETE_NONE)
        if completer == gdb.COMPLETE_EXPRESSION and named and word is not None:
            return _complete_expression(last, word)
        return completer

    def refuse(self, problem: str) -> gdb.GdbError:
        return gdb.GdbError(f"{problem}; see help {self.name}.")

    def _option_named(self, word: str) -> str | None:
        names = [name for name in self.options if len(word) > 1 and f"-{name}".startswith(word)]
        return names[0] if len(names) == 1 else None

    def _convert(self, what: str, convert: Callable[[str], object], text: str) -> object:
        try:
            return convert(text)
        except ValueError as needed:
            raise self.refuse(f"{what} needs {needed}") from None

    def _split_value(self, convert: Converter, text: str) -> tuple[str, str]:
        """An expression runs up to the next option that is spelled out; all else is one word."""
        if convert is path and (quoted := re.match(r"""("(\\.|[^"\\])*"|'[^']*')\s*""", text)):
            return quoted[1], text[quoted.end():]
        names = "|".join(self.options)
        end = re.search(rf"(^|\s)-({names})(\s|$)" if convert is expression else r"\s", text)
        return (text[:end.start()], text[end.start():].lstrip()) if end else (text, "")

    def _parse(self, argument: str) -> Options:
        if len(argument) > MOST_CHARACTERS:
            raise gdb.GdbError(f"The arguments are longer than {MOST_CHARACTERS:,} characters, "
                               "which is the limit; ask about a simpler expression.")
        parsed: Options = {}
        rest = argument.strip()
        # Before a digit or a bracket, a dash begins the operand.
        while re.match(r"-[-a-zA-Z]", rest):
            word, rest = self._split_value(None, rest)
            if word == "--":
                break
            name = self._option_named(word)
            if name is None:
                raise self.refuse(f"{self.name} has no option {word}")
            parsed[name] = True
            if convert := self.options[name]:
                text, rest = self._split_value(convert, rest)
                parsed[name] = self._convert(f"-{name}", convert, text)
        if operand := type(self).operand:
            parsed["operand"] = self._convert(self.name, operand, rest)
        elif rest:
            raise self.refuse(f"{self.name} does not take {rest}")
        return parsed
