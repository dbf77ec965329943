"""Debian's own binaries at ordinary work, each stopped at instructions that a seed picks."""

import json
import random
import shutil
from pathlib import Path
from typing import Callable, NamedTuple

from .recording import ENVIRONMENT, ProgramEnded, Recording, Run

# The stop comes this many steps after a system call in this part of the run.
STEPS = (20_000, 50_000)
PART = (0.6, 0.9)
ATTEMPTS = 10

Line = Callable[[int, list[str]], str]


def text(number: int, words: list[str]) -> str:
    return f"{number} {' '.join(words)}"


def record(number: int, words: list[str]) -> str:
    return json.dumps({"id": number, "tags": words})


def query(number: int, words: list[str]) -> str:
    return ("create table if not exists t(n, w unique); "
            f"insert or ignore into t values({number}, '{words[0]}'); "
            f"select count(*), max(w) from t where w < '{words[1]}';")


class Workload(NamedTuple):
    command: str
    package: str
    arguments: list[str]
    line: Line = text
    lines: int = 12_000

    def find(self) -> Path | None:
        found = shutil.which(self.command, path=ENVIRONMENT["PATH"])
        return Path(found).resolve() if found else None

    def input(self) -> str:
        chance = random.Random(1)
        words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9)))
                 for _ in range(900)]
        return "".join(self.line(number, chance.choices(words, k=chance.randint(3, 9))) + "\n"
                       for number in range(self.lines))


WORKLOADS = [
    Workload("bash", "bash",
             ["-c", 'while read -r a b c; do n=$((n + ${#b})); echo "${b^^} $n"; done'],
             lines=2000),
    Workload("gawk", "gawk", ['{ seen[$2]++; printf "%s %d\\n", toupper($3), seen[$2] }']),
    Workload("grep", "grep", ["-E", "-n", "([a-z]{3}) .*\\1"], lines=4000),
    Workload("gzip", "gzip", ["-c"]),
    Workload("jq", "jq", ["-c", "{id, n: (.tags | length), first: .tags[0]}"], record),
    Workload("lua5.4", "lua5.4", ["-e", "t = {} for l in io.lines() do for w in l:gmatch('%a+') do "
                                  "t[w] = (t[w] or 0) + 1 end print(#l) end"]),
    Workload("perl", "perl-base", ["-ne", '$seen{$_}++ for split; print join(",", sort split)']),
    Workload("python3", "python3",
             ["-S", "-c", "import sys\nfor l in sys.stdin: print(sorted(l.split()), flush=True)"]),
    Workload("sed", "sed", ["-E", "s/([a-z]+) ([a-z]+)/\\2 \\1/"]),
    Workload("sqlite3", "sqlite3", [":memory:"], query, lines=1500),
]


def record_stop(run: Run, seed: str) -> Recording:
    chance, syscalls = random.Random(seed), run.count_syscalls()
    for _ in range(ATTEMPTS):
        try:
            return run.record_stop(int(syscalls * chance.uniform(*PART)), chance.randint(*STEPS))
        except ProgramEnded:
            continue
    raise ProgramEnded(f"{run.program} ended before each of {ATTEMPTS} stops")
