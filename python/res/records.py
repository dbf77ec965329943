"""The answers.  Each has the fields of the command's JSON, with addresses as integers."""

import dataclasses
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from .command import Row

Grade = Literal["proven", "likely", "guessed"]
# JSON has it as a string.
Hex = Annotated[int, "hex"]

Record = TypeVar("Record")
Reader = Callable[[Any], Any]

_readers: dict[object, Reader] = {}


def _new_reader(kind: Any) -> Reader:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind == Hex:
        return lambda text: int(text, 16)
    if origin in (typing.Union, types.UnionType):
        read = _reader(arguments[0])
        return lambda data: None if data is None else read(data)
    if origin is list:
        read = _reader(arguments[0])
        return lambda items: list(map(read, items))
    if origin is dict:
        read = _reader(arguments[1])
        return lambda items: {key: read(item) for key, item in items.items()}
    if dataclasses.is_dataclass(kind):
        fields = {field.name: _reader(field.type) for field in dataclasses.fields(kind)}
        return lambda row: kind(**{name: read(row.get(name)) for name, read in fields.items()})
    return lambda data: data


def _reader(kind: object) -> Reader:
    if kind not in _readers:
        _readers[kind] = _new_reader(kind)
    return _readers[kind]


def build(kind: type[Record], row: Row) -> Record:
    """A field that the row lacks is None.  One that a later `res` adds is ignored."""
    record: Record = _reader(kind)(row)
    return record


@dataclass(frozen=True)
class Overview:
    """How much history there is, and why no more."""

    steps: int
    grades: dict[Grade, int]
    replayed: bool
    stopped_by: str
    passes: dict[str, dict[str, Any]] | None  # What each pass over the threads found.


@dataclass(frozen=True)
class Step:
    """One instruction or summary, with the registers that are wholly known just before it."""

    position: int
    lwp: int
    kind: Literal["instruction", "summary"]
    grade: Grade
    pc: Hex
    registers: dict[Grade, dict[str, Hex]]


@dataclass(frozen=True)
class _Located:
    lwp: int
    grade: Grade
    function: str
    file: str | None
    line: int | None
    nearest_name: str | None
    pc: Hex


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
    arguments: list[Argument] | None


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
    shared_with: list[int] | None
    bytes: int
    address: Hex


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
    cause: Link | None
    chain: list[Link]
    input: Input | None
    exploitability: Exploitability | None


@dataclass(frozen=True)
class Code:
    """An instruction, at no particular time."""

    function: str
    file: str | None
    line: int | None
    pc: Hex


@dataclass(frozen=True)
class Exclusion:
    """The stretch before the failure in which a hypothesis is proven not to have held."""

    steps: int
    since: Code
    whole: bool
    lwp: int | None
    contradiction: Code | None


@dataclass(frozen=True)
class Answer:
    """Whether a hypothesis fits the core.  A yes has a position, a grade and a place."""

    answer: Literal["yes", "no", "undecided"]
    position: int | None
    grade: Grade | None
    place: Code | None
    in_history: bool | None
    excluded: Exclusion | None
    fault: str | None


@dataclass(frozen=True)
class Intruder(Code):
    """Another thread's access to memory that the thread in question uses."""

    lwp: int
    position: int
    writes: bool


@dataclass(frozen=True)
class Preemption:
    """Whether another thread could have got into a stretch of thread `lwp`."""

    answer: Literal["yes", "no", "undecided"]
    reason: str
    lwp: int
    grade: Grade | None
    in_history: bool | None
    name: str | None
    address: Hex | None
    intruder: Intruder | None
