"""Runs the `res` command, and reads its JSON."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from typing import IO, Any

Row = dict[str, Any]

WARNING = "res: warning: "


class Error(Exception):
    """The command could not do what was asked.  The message says why."""


def options(**values: object) -> list[str]:
    """Leaves out those that are None or False."""
    given = {name: value for name, value in values.items()
             if value is not None and value is not False}
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]


def _start(arguments: list[str], complaints: IO[bytes]) -> subprocess.Popen[bytes]:
    command = os.environ.get("RES", "res")
    try:
        return subprocess.Popen([command, *arguments], stdin=subprocess.DEVNULL,
                                stdout=subprocess.PIPE, stderr=complaints)
    except OSError as error:
        raise Error(f"cannot run {command}: {error.strerror}; "
                    "put res on the PATH, or name it in $RES") from None


def rows(*arguments: str, also_done: int = 0) -> Iterator[Row]:
    """The objects that the command prints, as it does.  Leaving off early ends it."""
    with tempfile.TemporaryFile() as complaints, _start(list(arguments), complaints) as process:
        assert process.stdout
        try:
            # gdb prints frames and source lines too, but none of them begins like this.
            yield from (json.loads(line) for line in process.stdout if line.startswith(b'{"'))
            status = process.wait()
        finally:
            process.kill()
        complaints.seek(0)
        said = complaints.read().decode(errors="replace").splitlines()
    if status not in (0, also_done):
        raise Error(said[-1].removeprefix("res: ") if said else f"res ended with status {status}")
    for line in said:
        if line.startswith(WARNING):
            warnings.warn(line.removeprefix(WARNING))


def quoted(file: str) -> str:
    """As an argument of a command in gdb."""
    return '"' + re.sub(r'(["\\])', r"\\\1", file) + '"'


def ask_gdb(suffix: str, *commands: str) -> Row:
    """The last object that the commands print about a saved suffix.  gdb reads the expressions."""
    lines = [f"res-load -json {quoted(suffix)}", *commands]
    for line in lines:
        if not line.isprintable() or line.endswith("\\"):
            raise Error(f"gdb cannot take {line!a} as one line")
    # A script stops at the first error, and a series of -ex options does not.
    with tempfile.NamedTemporaryFile("w", suffix=".gdb", encoding="utf-8") as script:
        script.write("".join(line + "\n" for line in lines))
        script.flush()
        return list(rows("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
                         "-x", script.name))[-1]
