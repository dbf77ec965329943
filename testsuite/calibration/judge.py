"""Holds claimed steps against those that really ran.  docs/calibration.md gives the rules."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import islice
from typing import Iterator, Sequence

from .claims import Claim, Value
from .recording import REGISTERS, Step

RSP = REGISTERS.index("rsp")
PROVEN, GRADED = ("proven",), ("proven", "likely")

# Where a stretch fits nowhere, so many places are tried for the one where it holds longest.
NEAR_MISSES = 200


@dataclass
class Verdict:
    right: list[Claim] = field(default_factory=list)  # instructions; never a guessed one
    wrong: list[Claim] = field(default_factory=list)
    wrong_values: list[tuple[Claim, Value]] = field(default_factory=list)
    values: Counter[str] = field(default_factory=Counter)  # how many were checked, by grade
    results: int = 0
    results_recovered: int = 0
    span: int = 0
    outran: bool = False  # some claims may be older than the recording
    # By position, the pc that really ran there, where the steps after it settle that.
    real_pcs: dict[int, int] = field(default_factory=dict)

    def false_claims(self, grade: str) -> list[str]:
        return [f"step {claim.position} at {claim.pc:#x} did not run there"
                for claim in self.wrong if claim.grade == grade] + [
            f"{REGISTERS[value.register]} was not {value.value:#x} at step {claim.position}"
            for claim, value in self.wrong_values if value.grade == grade]


def is_at(claim: Claim, step: Step) -> bool:
    return claim.pc == step.pc and all(value == step.registers[RSP]
                                       for register, _, value in claim.values if register == RSP)


def agrees(claim: Claim, step: Step, grades: Sequence[str]) -> bool:
    return is_at(claim, step) and all(value == step.registers[register]
                                      for register, grade, value in claim.values if grade in grades)


@dataclass
class Stretch:
    """Claims that must be consecutive, newest first, and the guesses that lead up to them."""

    claims: list[Claim] = field(default_factory=list)
    guesses: list[Claim] = field(default_factory=list)


def stretches(claims: Sequence[Claim]) -> list[Stretch]:
    """A gap comes before each but the first, which may be empty."""
    found = [Stretch()]
    for claim in claims:
        if claim.grade == "guessed":
            found[-1].guesses.append(claim)
            continue
        if claim.summary or found[-1].guesses:
            found.append(Stretch())
        found[-1].claims.append(claim)
    return found


class ThreadJudge:
    """Walks one thread's claims and real steps, newest first, up to the first wrong step."""

    def __init__(self, real: Sequence[Step], verdict: Verdict) -> None:
        self.real, self.verdict = real, verdict
        self.visits = defaultdict(list)
        for at, step in enumerate(real):
            self.visits[step.pc].append(at)

    def judge(self, claims: Sequence[Claim]) -> None:
        first, *others = stretches(claims)
        self.note_real_pcs(first, 0)
        if not self.credit(first.claims, 0):
            return
        floor = len(first.claims)
        for stretch in others:
            newest = self.judge_after_gap(stretch, floor)
            if newest is None:
                return
            floor = newest + len(stretch.claims)

    def judge_after_gap(self, stretch: Stretch, floor: int) -> int | None:
        """The newest place from `floor` back where it may lie, or None if judging ends here."""
        claims = stretch.claims
        starts = [at for at in self.visits[claims[0].pc]
                  if at >= floor and is_at(claims[0], self.real[at])]
        newest = next(self.fits(claims, starts, PROVEN), None)
        if newest is None:
            self.judge_misfit(stretch, starts, floor)
            return None
        best = list(islice(self.fits(claims, starts, GRADED), 2)) or [newest]
        if len(best) == 1:
            self.note_real_pcs(stretch, best[0])
        return newest if self.credit(claims, best[0]) else None

    def judge_misfit(self, stretch: Stretch, starts: list[int], floor: int) -> None:
        claims = stretch.claims
        if self.may_predate(claims[0], floor):
            self.verdict.outran = True
        elif starts:
            near = [at for at in starts if agrees(claims[0], self.real[at], PROVEN)] or starts
            start = max(near[:NEAR_MISSES], key=lambda at: self.agreement(claims, at, PROVEN))
            self.note_real_pcs(stretch, start)
            self.credit(claims, start)
        else:
            self.verdict.wrong.append(claims[0])

    def agreement(self, claims: Sequence[Claim], start: int, grades: Sequence[str]) -> int:
        """How many of the claims hold in a row."""
        count = min(len(claims), len(self.real) - start)
        return next((n for n in range(count)
                     if not agrees(claims[n], self.real[start + n], grades)), count)

    def fits(self, claims: Sequence[Claim], starts: list[int],
             grades: Sequence[str]) -> Iterator[int]:
        for start in starts:
            last = min(len(claims), len(self.real) - start) - 1
            # In a loop, the far end is the quickest to tell the rounds apart.
            if (agrees(claims[last], self.real[start + last], grades)
                    and self.agreement(claims, start, grades) > last):
                yield start

    def may_predate(self, claim: Claim, floor: int) -> bool:
        """Whether the gap could hold the rest of the recording: that never leaves its frames."""
        ends = [self.real[max(floor - 1, 0)].registers[RSP],
                *(value for register, _, value in claim.values if register == RSP)]
        return all(step.registers[RSP] <= max(ends) for step in self.real[floor:])

    def credit(self, claims: Sequence[Claim], start: int) -> bool:
        """False at a wrong step, or at the end of the recording."""
        verdict = self.verdict
        for at, claim in enumerate(claims, start):
            if at == len(self.real):
                verdict.outran = True
                return False
            if not is_at(claim, self.real[at]):
                verdict.wrong.append(claim)
                return False
            if not claim.summary:
                verdict.right.append(claim)
                verdict.span = max(verdict.span, at + 1)
            self.credit_values(claim, at)
        return True

    def credit_values(self, claim: Claim, at: int) -> None:
        verdict, registers = self.verdict, self.real[at].registers
        recovered = set()
        for value in claim.values:
            verdict.values[value.grade] += 1
            if value.value == registers[value.register]:
                recovered.add(value.register)
            else:
                verdict.wrong_values.append((claim, value))
        for earlier in self.real[at + 1:at + 2]:
            results = {register for register, value in enumerate(earlier.registers)
                       if register != RSP and value != registers[register]}
            verdict.results += len(results)
            verdict.results_recovered += len(results & recovered)

    def note_real_pcs(self, stretch: Stretch, start: int) -> None:
        """Goes on into the guesses, for as long as they happen to be right."""
        for at, claim in enumerate(stretch.claims + stretch.guesses, start):
            if at == len(self.real) or (claim.summary and claim.grade == "guessed"):
                return
            self.verdict.real_pcs[claim.position] = self.real[at].pc
            if claim.pc != self.real[at].pc:
                return


def only_proven(claim: Claim) -> Claim:
    return claim._replace(grade="proven" if claim.grade == "proven" else "guessed",
                          values=tuple(value for value in claim.values if value.grade == "proven"))


def judge(claims: Sequence[Claim], threads: dict[int, list[Step]]) -> Verdict:
    """Each thread is judged by itself; the order between threads is not."""
    verdict, strict = Verdict(), Verdict()
    for lwp in sorted({claim.lwp for claim in claims}):
        own = [claim for claim in claims if claim.lwp == lwp]
        if lwp not in threads:
            verdict.outran = True
            continue
        ThreadJudge(threads[lwp], verdict).judge(own)
        # A wrong likely step ends that walk, and must not hide a wrong proven one behind it.
        ThreadJudge(threads[lwp], strict).judge(list(map(only_proven, own)))
    if not verdict.false_claims("proven"):
        verdict.wrong += strict.wrong
        verdict.wrong_values += strict.wrong_values
    return verdict
