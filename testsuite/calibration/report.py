"""Prints a line for each core, then the figures over all of them."""

from statistics import median
from typing import Sequence

from .judge import Verdict
from .margins import Choice, bits_per_margin

# A suffix lists no rival that is further behind.
WIDEST_MARGIN = 8


def proven_steps(verdict: Verdict) -> int:
    return sum(claim.grade == "proven" for claim in verdict.right)


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,}" + (f" ({part / whole:.1%})" if whole else "")


def print_heading() -> None:
    print(f"{'Core':<14}{'Right':>8}{'Proven':>8}{'Span':>8}  Stopped by")


def print_core(name: str, verdict: Verdict, stopped_by: str) -> None:
    print(f"{name:<14}{len(verdict.right):>8,}{proven_steps(verdict):>8,}{verdict.span:>8,}"
          f"  {stopped_by}", flush=True)
    for claim in verdict.wrong:
        if claim.grade == "likely":
            print(f"    wrong likely: step {claim.position} at {claim.pc:#x}")
    for complaint in verdict.false_claims("proven")[:1]:
        print(f"    WRONG PROVEN: {complaint}")


def print_figures(verdicts: Sequence[Verdict]) -> None:
    recovered = [v.results_recovered / v.results if v.results else 0 for v in verdicts]
    rows = {"Right steps, median": f"{median(len(v.right) for v in verdicts):,.0f}",
            "Proven steps, median": f"{median(map(proven_steps, verdicts)):,.0f}",
            "Span, median": f"{median(v.span for v in verdicts):,.0f}",
            "Results recovered, median": f"{median(recovered):.1%}"}
    for grade in "proven", "likely":
        rows[f"Cores with a wrong {grade} step"] = share(
            sum(any(claim.grade == grade for claim in v.wrong) for v in verdicts), len(verdicts))
        rows[f"Wrong {grade} values"] = share(
            sum(value.grade == grade for v in verdicts for _, value in v.wrong_values),
            sum(v.values[grade] for v in verdicts))
    print()
    for name, figure in rows.items():
        print(f"{name:<34}{figure}")


def print_margins(choices: Sequence[Choice]) -> None:
    def row(name: str, cells: Sequence[str]) -> None:
        print(f"{name:<18}{cells[0]:<28}{cells[1]}")

    groups = [[choice for choice in choices if choice.past_guesses == past]
              for past in (False, True)]
    print("\nWrong choices")
    row("Margin in bits", ["Up to the first guess", "Past it"])
    for low in range(WIDEST_MARGIN):
        bins = [[choice.wrong for choice in group
                 if min(int(choice.margin), WIDEST_MARGIN - 1) == low] for group in groups]
        row(f"{low} to {low + 1}", [share(sum(wrong), len(wrong)) for wrong in bins])
    row("Bits per margin", ["none was wrong" if fit is None else f"{fit:.2f}"
                            for fit in map(bits_per_margin, groups)])
