"""The answer of History.schedule().  Threads have gdb's numbers."""

from dataclasses import dataclass
from typing import Literal

from .records import Grade, Hex


@dataclass(frozen=True)
class Ordering:
    """An index of Schedule.events, and whether the core allows no other order."""

    event: int
    forced: bool


@dataclass(frozen=True)
class Site:
    """A thread at one of the user's lines, perhaps inside a call to a library."""

    position: int | None
    thread: int
    lwp: int
    function: str
    file: str | None
    line: int | None
    pc: Hex
    inside: str | None
    grade: Grade | None


@dataclass(frozen=True)
class Event(Site):
    """An access to contested memory, or the use of a lock or the like."""

    kind: str
    address: Hex
    name: str
    value: str | None
    # Only in Schedule.events.
    matters: bool | None
    ordered: bool | None
    after: list[Ordering] | None


@dataclass(frozen=True)
class Wait:
    thread: int
    kind: Literal["mutex", "rwlock", "join", "condition", "semaphore", "barrier", "futex"]
    lock: str | None
    waits_at: Site
    holder: int | None
    exited_holder: int | None
    grade: Grade
    taken_at: Site | None
    notified_at: Site | None


@dataclass(frozen=True)
class Diagnosis:
    kind: Literal["data race", "atomicity violation", "order violation", "deadlock", "hang"]
    grade: Grade
    data_race: bool | None
    unseen_writer: bool | None
    accesses: list[Event] | None
    cycle: list[Wait] | None


@dataclass(frozen=True)
class Dataflow:
    """The positions of a read, and of the write that it sees in each schedule."""

    read: int
    failing_writer: int | None
    passing_writer: int | None
    passing_writer_is_new: bool


@dataclass(frozen=True)
class Projection:
    """The events that differ.  The order in `passing` did not happen."""

    failing: list[Event]
    passing: list[Event]
    dataflows: list[Dataflow]
    delayed_thread: int
    delayed_throughout: bool
    steps: int
    assumed_steps: int
    next_failure: Site | None


@dataclass(frozen=True)
class Race:
    earlier: Event
    later: Event
    verdict: Literal["breaks", "changes", "single-order", "harmless", "not-run"]
    orders: int


@dataclass(frozen=True)
class UnseenWrite:
    position: int
    address: Hex
    name: str


@dataclass(frozen=True)
class Schedule:
    diagnosis: Diagnosis | None
    projection: Projection | None
    pairs_tried: int
    races: list[Race]
    waits: list[Wait]
    events: list[Event]
    horizon: int
    unseen_writes: list[UnseenWrite]
    passes: dict[str, int]
