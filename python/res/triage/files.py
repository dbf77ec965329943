"""Lists the files that are given, and tells the programs among them from the rest."""

import json
import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ..command import Error


@dataclass(frozen=True)
class Binary:
    """A program, a library or a debug file."""

    path: str
    build_id: str  # empty if it has none
    has_debug_info: bool


def complaint(stderr: bytes) -> str:
    said = stderr.decode(errors="replace").strip().splitlines()
    return said[-1].removeprefix("res: ") if said else "res failed without a message"


def _walk(top: str, skipped: set[str], unlisted: Callable[[OSError], None]) -> Iterator[str]:
    if not os.path.isdir(top):
        yield top
        return
    for folder, folders, names in os.walk(top, onerror=unlisted, followlinks=True):
        real = os.path.realpath(folder)
        if real in skipped:
            folders.clear()
            continue
        # Links may form a loop.
        skipped.add(real)
        folders.sort()
        yield from (os.path.join(folder, name) for name in sorted(names))


def list_files(operands: Iterable[str], left_out: Iterable[str],
               unlisted: Callable[[OSError], None]) -> list[str]:
    """Every file once, however many links lead to it."""
    skipped = {os.path.realpath(path) for path in left_out}
    found: dict[str, str] = {}
    for operand in operands:
        for path in _walk(operand, skipped, unlisted):
            found.setdefault(os.path.realpath(path), path)
    return [path for real, path in found.items() if real not in skipped]


def separate(command: str, paths: list[str]) -> tuple[list[Binary], list[str]]:
    """The binaries, and the other files."""
    done = subprocess.run([command, "triage-programs"], capture_output=True,
                          input=b"".join(os.fsencode(path) + b"\0" for path in paths))
    if done.returncode:
        raise Error(complaint(done.stderr))
    binaries = {row["index"]: Binary(os.path.abspath(paths[row["index"]]), row["build_id"],
                                     row["debug"])
                for row in map(json.loads, done.stdout.splitlines())}
    return list(binaries.values()), [path for n, path in enumerate(paths) if n not in binaries]
