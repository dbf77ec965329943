"""What is learnt about one core.  The cache stores these as they are."""

import os
from dataclasses import dataclass, field

from ..records import Exploitability, Grade, Input

DELETED_MARK = " (deleted)"
# What the link of a store or a free says that fits the core as well as the guessed cause does.
RIVAL_MARKS = ("it stores that very value", "may have freed the block")


@dataclass(frozen=True)
class Module:
    name: str  # the path in the core
    path: str | None  # the file in use
    build_id: str | None


@dataclass(frozen=True)
class Place:
    """A piece of code, in terms that do not depend on where it was loaded."""

    function: str
    file: str | None
    line: int | None
    function_line: int | None
    module: str | None
    build_id: str | None
    offset: str | None  # the address in the module's file, in hex
    own: bool  # neither a runtime library's nor a system header's


@dataclass(frozen=True)
class Link(Place):
    grade: Grade
    what: str
    source: str | None
    position: int | None


@dataclass(frozen=True)
class Suspicion:
    """Why `res screen` blames the hardware."""

    grade: Grade
    evidence: list[str]


@dataclass
class Finding:
    core: str
    problem: str | None = None  # why the core cannot be triaged
    survey: str | None = None  # a digest that changes when other files are found for the core
    modules: list[Module] = field(default_factory=list)  # the program is first
    signal: str | None = None
    stack: list[Place] = field(default_factory=list)
    kind: str = "unknown"
    cause: Link | None = None
    origin: Place | None = None  # the cause, or the call of the wrapper that it lies in
    chain: list[Link] = field(default_factory=list)
    input: Input | None = None
    exploitability: Exploitability | None = None
    hardware: Suspicion | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def program(self) -> str:
        return self.modules[0].path or ""

    @property
    def rivals(self) -> list[Link]:
        """The places that could equally be the cause."""
        if not self.cause or self.cause.grade != "guessed":
            return []
        return [link for link in self.chain
                if link != self.cause and any(mark in link.what for mark in RIVAL_MARKS)]

    @property
    def program_name(self) -> str:
        return os.path.basename(self.modules[0].name.removesuffix(DELETED_MARK))
