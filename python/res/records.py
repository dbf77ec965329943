"""The answers.  Each has the fields of the command's JSON, with addresses as integers."""

from __future__ import annotations

import dataclasses
import functools
from dataclasses import dataclass, field
from typing import Any, Callable, Literal, TypeVar

from .command import Row

Grade = Literal["proven", "likely", "guessed"]
Record = TypeVar("Record")


@functools.cache
def _readers(kind: type) -> list[tuple[str, Callable[[Any], object] | None]]:
    return [(member.name, member.metadata.get("read")) for member in dataclasses.fields(kind)]


def build(kind: type[Record], row: Row) -> Record:
    """A field that the row lacks is None.  One that a later `res` adds is ignored."""
    return kind(**{name: read(row[name]) if read and row.get(name) is not None else row.get(name)
                   for name, read in _readers(kind)})


def _read_with(read: Callable[[Any], object]) -> Any:
    return field(metadata={"read": read})


def _address() -> Any:
    return _read_with(lambda text: int(text, 16))


def _record(kind: type) -> Any:
    return _read_with(lambda row: build(kind, row))


def _records(kind: type) -> Any:
    return _read_with(lambda rows: [build(kind, row) for row in rows])


@dataclass(frozen=True)
class Overview:
    """How much history there is, and why no more."""

    steps: int
    grades: dict[Grade, int]
    replayed: bool
    stopped_by: str


@dataclass(frozen=True)
class Step:
    """One instruction or summary, with the registers that are wholly known just before it."""

    position: int
    lwp: int
    kind: Literal["instruction", "summary"]
    grade: Grade
    pc: int = _address()
    registers: dict[Grade, dict[str, int]] = _read_with(
        lambda graded: {grade: {name: int(value, 16) for name, value in known.items()}
                        for grade, known in graded.items()})


@dataclass(frozen=True)
class _Located:
    lwp: int
    grade: Grade
    function: str
    file: str | None
    line: int | None
    pc: int = _address()


@dataclass(frozen=True)
class Place(_Located):
    """Where the program is at a position."""

    position: int


@dataclass(frozen=True)
class Argument:
    name: str | None
    value: str | None


@dataclass(frozen=True)
class Node(Place):
    """A row of the call tree.  It lies in the last row before it that has a lower depth."""

    kind: Literal["call", "inline", "loop", "line", "summary"]
    depth: int
    steps: int
    folded: bool
    rounds: int | None
    result: str | None
    arguments: list[Argument] | None = _records(Argument)


@dataclass(frozen=True)
class Access:
    """A variable, a field or a run of elements that was read or written."""

    name: str
    function: str | None
    lwp: int
    grade: Grade
    position: int
    reads: int
    writes: int
    before: str | None
    after: str | None
    temporary: bool
    bytes: int
    address: int = _address()


@dataclass(frozen=True)
class Change(Place):
    """The step that changed a value or, if the outcome is uncertain, that may have."""

    outcome: Literal["changed", "uncertain"]
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Value:
    """`value` holds numbers, lists and dicts; pointers as hex strings; None for what is unknown."""

    type: str
    text: str
    value: Any
    grade: Grade


@dataclass(frozen=True)
class Link(_Located):
    """One thing that happened on the way to a value."""

    what: str
    position: int | None
    value: str | None
    source: str | None


@dataclass(frozen=True)
class Input:
    source: str
    what: str
    grade: Grade


@dataclass(frozen=True)
class Exploitability:
    rating: str
    reason: str


@dataclass(frozen=True)
class Explanation:
    """Why the program failed, or where a value came from.  The chain is newest first."""

    kind: str
    cause: Link | None = _record(Link)
    chain: list[Link] = _records(Link)
    input: Input | None = _record(Input)
    exploitability: Exploitability | None = _record(Exploitability)
