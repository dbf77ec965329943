"""How often a choice was wrong, by its margin: the data behind the constants of search/grades.c."""

import math
from collections import defaultdict
from typing import Iterator, NamedTuple, Sequence

from .claims import Claim, Rival
from .judge import Verdict


class Choice(NamedTuple):
    margin: float  # in bits, over the closest rival
    past_guesses: bool
    wrong: bool


def judge_choices(claims: Sequence[Claim], rivals: Sequence[Rival],
                  verdict: Verdict) -> Iterator[Choice]:
    """The choices between instructions that the recording settles."""
    by_position = {claim.position: claim for claim in claims}
    first_guess = min((claim.position for claim in claims if claim.grade == "guessed"),
                      default=math.inf)
    margins = defaultdict(list)
    for rival in rivals:
        claim = by_position[rival.position]
        if rival.position in verdict.real_pcs and not claim.summary and rival.pc != claim.pc:
            margins[rival.position].append(rival.margin)
    for position, found in margins.items():
        yield Choice(max(min(found), 0), position > first_guess,
                     verdict.real_pcs[position] != by_position[position].pc)


def bits_per_margin(choices: Sequence[Choice]) -> float | None:
    """The k for which odds of 2 ** (-k * margin) against a choice fit best, by maximum likelihood.

    None if nothing bounds it: no choice with a margin was wrong."""
    if not any(choice.wrong and choice.margin for choice in choices):
        return None
    return max((step / 20 for step in range(101)), key=lambda k: sum(
        -k * choice.margin * choice.wrong - math.log2(1 + 2 ** (-k * choice.margin))
        for choice in choices))
