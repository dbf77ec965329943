"""Makes a workload crash: by a flipped bit, or by a bug in a copy of its program."""

import dataclasses
import random
import re
import resource
import struct
import subprocess
from itertools import pairwise
from typing import Iterator

from .recording import REGISTERS, ProgramEnded, Recording, Run
from .workloads import PART

# A bit flips this many steps after a system call, and the program must fail within the next few.
FLIP_STEPS = (200, 2000)
FAILS_WITHIN = 400
ATTEMPTS = 400

# A bug is put in one of this many consecutive steps, and may make the program run or grow for ever.
SAMPLED_STEPS = 20_000
BUG_SECONDS = 2
BUG_BYTES = 256 << 20

LONGEST_INSTRUCTION = 10
JUMP = re.compile(rb"[\x70-\x7f\xe9\xeb]|\x0f[\x80-\x8f]|[\x3e\xf2]?[\x40-\x4f]?\xff")
NOP = b"\x90"
FIRST_SEGMENT = struct.Struct("<136xQ")  # of the recorder's core: past the header and the notes


def flips(run: Run, chance: random.Random, in_memory: bool) -> Iterator[Recording]:
    syscalls = run.count_syscalls()
    for _ in range(ATTEMPTS):
        try:
            yield run.dump_flip(int(syscalls * chance.uniform(*PART)), chance.randint(*FLIP_STEPS),
                                chance.randrange(64), in_memory, FAILS_WITHIN)
        except ProgramEnded:
            continue


def plain_instructions(run: Run) -> list[slice]:
    """Where the program's file has instructions that run, and neither jump nor move the stack."""
    sample = run.record_stop(int(run.count_syscalls() * PART[0]), SAMPLED_STEPS)
    [base] = FIRST_SEGMENT.unpack_from(sample.core.read_bytes())
    [steps], code, rsp = sample.threads().values(), run.program.read_bytes(), REGISTERS.index("rsp")
    found = {(step.pc - base, after.pc - base) for after, step in pairwise(steps)
             if 0 < after.pc - step.pc <= LONGEST_INSTRUCTION
             and after.registers[rsp] == step.registers[rsp]}
    return [slice(start, end) for start, end in sorted(found)
            if 0 < start < len(code) and not JUMP.match(code, start)]


def bugs(run: Run, chance: random.Random) -> Iterator[Recording]:
    """Each lacks one instruction, as if a statement had been forgotten."""
    places, original = plain_instructions(run), run.program.read_bytes()
    mutant = dataclasses.replace(run, program=run.folder / run.program.name)
    for place in chance.sample(places, min(len(places), ATTEMPTS)):
        code = bytearray(original)
        code[place] = NOP * (place.stop - place.start)
        mutant.program.unlink(missing_ok=True)
        mutant.program.write_bytes(code)
        mutant.program.chmod(0o700)
        try:
            yield mutant.dump_crash(BUG_SECONDS, limit_memory)
        except (ProgramEnded, subprocess.TimeoutExpired):
            continue


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (BUG_BYTES, BUG_BYTES))
