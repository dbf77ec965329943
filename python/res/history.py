"""A history, and the questions that can be put to it."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Literal, Union

from .command import Row, ask_gdb, options, quoted, rows
from .records import (Access, Answer, Change, Explanation, Node, Overview, Place, Preemption, Step,
                      Value, build)
from .schedule import Schedule

Path = Union[str, "os.PathLike[str]"]
# Steps back from the core, which is 0; or a name.
Position = Union[int, Literal["failure", "cause"]]


class History:
    """The steps that lead to a core.  synthesize() and load() make one.

    The program and the core must stay where they are.  An expression is gdb's, and is read `at` a
    position, in the function that is `frame` calls up from the innermost.
    """

    def __init__(self, file: str, overview: Overview) -> None:
        self._file = file
        self.overview = overview

    def save(self, file: Path) -> None:
        """For load(), res-load and the `res` command."""
        shutil.copyfile(self._file, file)

    def steps(self, last: int | None = None) -> Iterator[Step]:
        """Newest first; with `last`, only that many."""
        return (build(Step, row) for row in self._rows("trace", last=last))

    def tree(self, start: Position | None = None, count: int | None = None) -> list[Node]:
        """About `count` rows of calls, loops and lines, oldest first, that end at `start`."""
        return [build(Node, row) for row in self._rows("suffix", count=count, **{"from": start})]

    def rwset(self, start: Position | None = None, end: Position | None = None, *,
              call: Position | None = None, temporaries: bool = False) -> list[Access]:
        """What was read and written between two positions, or by the call that runs at one."""
        found = self._rows("rwset", to=end, call=call, all=temporaries, **{"from": start})
        return [build(Access, row) for row in found]

    def why(self, expression: str | None = None, at: Position = 0, frame: int = 0) -> Explanation:
        """Where the failing value came from, or that of an expression."""
        if expression is None:
            [row] = self._rows("why")
            return build(Explanation, row)
        return build(Explanation, self._ask("res-why", expression, at, frame))

    def last(self, expression: str, at: Position = 0, frame: int = 0) -> Change | None:
        """The previous change of an expression, if the history shows one."""
        row = self._ask("res-last", expression, at, frame)
        return build(Change, row) if "position" in row else None

    def value(self, expression: str, at: Position = 0, frame: int = 0) -> Value:
        return build(Value, self._ask("res-print", expression, at, frame))

    def could(self, hypothesis: str, timeout: float = 1) -> Answer:
        """Tests "LOCATION" or "LOCATION if CONDITION" against the core."""
        return build(Answer, ask_gdb(self._file, _could(hypothesis, timeout)))

    def assume(self, hypothesis: str, timeout: float = 1) -> History | None:
        """A history in which the hypothesis holds, if could() finds one."""
        def write(file: str) -> Row | None:
            row = ask_gdb(self._file, _could(hypothesis, timeout, "-assume"),
                          f"res-save {quoted(file)}")
            return ask_gdb(file) if row["answer"] == "yes" else None
        return _temporary(write)

    def schedule(self) -> Schedule:
        """How the threads took turns, and the race or deadlock."""
        [row] = self._rows("schedule")
        return build(Schedule, row)

    def preempted(self, start: str, end: str | None = None, *, thread: int = 1) -> Preemption:
        """Whether another thread could have got between two locations, or into one line.

        `thread` is gdb's number, which is 1 for the thread that failed.
        """
        stretch = start if end is None else f"{start}, {end}"
        return build(Preemption, ask_gdb(self._file, f"thread apply {thread:d} -q -- "
                                         f"res-could -json -preempted -- {stretch}"))

    def place(self, position: Position) -> Place:
        return build(Place, ask_gdb(self._file, f"res-goto -json {position}"))

    def _rows(self, command: str, **given: object) -> Iterator[Row]:
        # As a generator, it keeps the history and so its file alive.
        yield from rows(command, self._file, "--json", *options(**given))

    def _ask(self, command: str, expression: str, at: Position, frame: int) -> Row:
        return ask_gdb(self._file, f"res-goto -json {at}", f"select-frame level {frame:d}",
                       f"{command} -json -- {expression}")


def _could(hypothesis: str, timeout: float, option: str = "") -> str:
    return f"res-could -json -timeout {timeout:f} {option} -- {hypothesis}"


def _temporary(write: Callable[[str], Row | None]) -> History | None:
    """A history whose file lasts as long as it does.  `write` makes it, and gives the overview."""
    with ExitStack() as cleanup:
        folder = tempfile.mkdtemp(prefix="res-")
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        file = os.path.join(folder, "suffix")
        if (row := write(file)) is None:
            return None
        history = History(file, build(Overview, row))
        weakref.finalize(history, cleanup.pop_all().close)
    return history


def synthesize(program: Path, core: Path, *, timeout: float | None = None, steps: int | None = None,
               sysroot: Path | None = None, inputs: Path | None = None,
               from_start: Literal["auto", "never"] | None = None,
               preemptions: int | None = None) -> History:
    """Works out the steps that led to a core.

    Without `timeout`, in seconds, or `steps`, it stops soon after the origin of the failing value.
    A short run is emulated from its start, with the files in `inputs`.  `preemptions` bounds how
    often threads are preempted.
    """
    def write(file: str) -> Row:
        [row] = rows("synth", os.path.abspath(program), os.path.abspath(core), "--json",
                     *options(output=file, timeout=timeout, steps=steps, sysroot=sysroot,
                              inputs=inputs, preemptions=preemptions, **{"from-start": from_start}))
        return row
    history = _temporary(write)
    assert history
    return history


def load(file: Path) -> History:
    """Opens a history from History.save, res-save or `res synth -o`."""
    path = os.path.abspath(file)
    return History(path, build(Overview, ask_gdb(path)))
