"""Sorts findings as they come.  Of a bucket's cores, only the sample is kept whole."""

from collections import Counter
from dataclasses import dataclass, field

from .examine import Settings
from .findings import Finding, Place, Suspicion
from .identity import bucket_id, own_frames
from .rules import Rule, claim

# A bucket's score is its count times this.
WEIGHTS = {"high": 64, "medium": 16, "low": 4, "unknown": 4, "none": 1}
GRADES = ("proven", "likely", "guessed", "none")


def rating(finding: Finding) -> str:
    return finding.exploitability.rating if finding.exploitability else "unknown"


def grade(finding: Finding) -> str:
    return finding.cause.grade if finding.cause else "none"


def failure_place(finding: Finding) -> Place:
    return finding.chain[0] if finding.chain else own_frames(finding)[0]


def _merit(finding: Finding) -> tuple[int, int, str]:
    """The least is the best sample.  The path settles ties, so that order of arrival does not."""
    return -WEIGHTS[rating(finding)], GRADES.index(grade(finding)), finding.core


@dataclass
class Bucket:
    id: str
    sample: Finding
    rules: list[Rule] = field(default_factory=list)
    cores: list[str] = field(default_factory=list)
    guessed: list[str] = field(default_factory=list)
    grades: Counter[str] = field(default_factory=Counter)
    failures: Counter[tuple[str, str | None, int | None]] = field(default_factory=Counter)

    @property
    def basis(self) -> str:
        sample = self.sample
        return ("rule" if self.rules else "rivals" if sample.rivals else
                "cause" if sample.cause else "stack")

    @property
    def note(self) -> str | None:
        return "; ".join(sorted({rule.note for rule in self.rules if rule.note})) or None

    @property
    def score(self) -> int:
        return len(self.cores) * WEIGHTS[rating(self.sample)]

    def grade_counts(self) -> dict[str, int]:
        return {name: self.grades[name] for name in GRADES if self.grades[name]}

    def failure_counts(self) -> list[tuple[tuple[str, str | None, int | None], int]]:
        return sorted(self.failures.items(), key=lambda item: (-item[1], str(item[0])))

    def add(self, finding: Finding, rule: Rule | None) -> None:
        place = failure_place(finding)
        self.cores.append(finding.core)
        self.grades[grade(finding)] += 1
        if grade(finding) == "guessed":
            self.guessed.append(finding.core)
        self.failures[place.function, place.file, place.line] += 1
        self.sample = min(self.sample, finding, key=_merit)
        if rule and rule not in self.rules:
            self.rules.append(rule)


@dataclass(frozen=True)
class Suspect:
    core: str
    program: str
    suspicion: Suspicion


@dataclass(frozen=True)
class Report:
    """Each part is in the order in which it is shown."""

    buckets: list[Bucket]
    hardware: list[Suspect]
    unreadable: list[tuple[str, str]]
    warnings: list[tuple[str, list[str]]]
    cached: int
    settings: Settings

    @property
    def total(self) -> int:
        bucketed = sum(len(bucket.cores) for bucket in self.buckets)
        return bucketed + len(self.hardware) + len(self.unreadable)


class Sorter:
    def __init__(self, rules: list[Rule]) -> None:
        self._rules = rules
        self._buckets: dict[str, Bucket] = {}
        self._hardware: list[Suspect] = []
        self._unreadable: list[tuple[str, str]] = []
        self._warnings: dict[str, list[str]] = {}

    def add(self, finding: Finding) -> None:
        if finding.problem:
            self._unreadable.append((finding.core, finding.problem))
            return
        for warning in finding.warnings:
            self._warnings.setdefault(warning, []).append(finding.core)
        suspicion = finding.hardware
        # A user who knows the bug overrules a suspicion, but not a proof.
        rule = None if suspicion and suspicion.grade == "proven" else claim(self._rules, finding)
        if suspicion and not rule:
            self._hardware.append(Suspect(finding.core, finding.program, suspicion))
            return
        name = rule.name if rule else bucket_id(finding)
        self._buckets.setdefault(name, Bucket(name, finding)).add(finding, rule)

    def report(self, cached: int, settings: Settings) -> Report:
        for bucket in self._buckets.values():
            bucket.cores.sort()
            bucket.guessed.sort()
        return Report(sorted(self._buckets.values(), key=lambda bucket: (-bucket.score, bucket.id)),
                      sorted(self._hardware, key=lambda suspect: suspect.core),
                      sorted(self._unreadable),
                      sorted((text, sorted(cores)) for text, cores in self._warnings.items()),
                      cached, settings)
