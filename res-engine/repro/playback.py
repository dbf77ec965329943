#!/usr/bin/env -S python3 -I
"""Runs the program with the inputs in this folder, as run.json says.  Written by `res repro`.

The exit status is the program's: a shell shows 128 + N if signal N ended it.
"""

import argparse
import ctypes
import fcntl
import json
import os
import resource
import shlex
import shutil
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

VERSION = 1
CANNOT_RUN = 125
PAGE, WORD, ADDR_NO_RANDOMIZE = 4096, 8, 0x40000


def fail(problem: str) -> NoReturn:
    print(f"run: {problem}", file=sys.stderr)
    sys.exit(CANNOT_RUN)


def decode(text: str | dict[str, str]) -> bytes:
    """Whatever is not UTF-8 is given in hex."""
    return text.encode() if isinstance(text, str) else bytes.fromhex(text["hex"])


def read_plan() -> dict[str, Any]:
    plan: dict[str, Any] = json.loads(Path("run.json").read_bytes())
    if plan["version"] != VERSION:
        fail(f"run.json has version {plan['version']!r}, and this script reads {VERSION}")
    return plan


def reset(outputs: list[str]) -> None:
    """Undoes what an earlier playback did.  The name of a folder that it made ends in a slash."""
    for name in outputs:
        output = Path(name)
        if Path.cwd() not in output.resolve().parents:
            fail(f"the output {name!r} is outside this folder")
        output.parent.mkdir(parents=True, exist_ok=True)
        if not output.is_dir():
            output.unlink(missing_ok=True)
        if Path("run.saved", output).is_file():
            shutil.copyfile(Path("run.saved", output), output)
    for name in sorted(outputs, reverse=True):
        if name.endswith("/") and Path(name).is_dir() and not any(Path(name).iterdir()):
            Path(name).rmdir()


def fill_pipe() -> int:
    """A pipe that holds all of the input, and has no writer."""
    data = Path("stdin").read_bytes()
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, len(data))
    with open(writer, "wb") as stream:
        stream.write(data)
    return reader


def stack_top_size(strings: list[bytes]) -> int:
    """What the kernel puts above the first stack pointer, for a path, arguments and variables."""
    platform_and_seed = len(b"x86_64\0") + 16
    size = WORD + sum(len(string) + 1 for string in strings)
    size += -size % 16 + platform_and_seed + len(Path("/proc/self/auxv").read_bytes())
    size += WORD * (len(strings) + 2)
    return size + -size % 16


def fix_stack(room: int, strings: list[bytes]) -> bytes:
    """Makes the stack end where it did, and returns the padding that this needs."""
    limit = stack_top_size([*strings, b"RES_PADDING="]) + room
    padding = b"x" * (-limit % PAGE)
    limit += len(padding)
    resource.setrlimit(resource.RLIMIT_STACK, (limit, resource.getrlimit(resource.RLIMIT_STACK)[1]))
    ctypes.CDLL(None).personality(ADDR_NO_RANDOMIZE)
    return padding


def start(plan: dict[str, Any], program: str) -> NoReturn:
    reset([os.fsdecode(decode(output)) for output in plan["outputs"]])
    os.dup2(fill_pipe() if plan.get("pipe") else os.open("stdin", os.O_RDONLY), 0)
    # Python ignores the first two, a background job the last, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT:
        signal.signal(number, signal.SIG_DFL)
    pairs = (decode(variable).partition(b"=") for variable in plan["environment"])
    arguments = [decode(argument) for argument in plan["arguments"]]
    arguments[0] = arguments[0] or os.fsencode(program)
    environment = {name: value for name, equals, value in pairs if name and equals}
    if plan["stack_room"]:
        environment.pop(b"RES_PADDING", None)
        strings = [os.fsencode(program), *arguments, *map(b"=".join, environment.items())]
        environment[b"RES_PADDING"] = fix_stack(plan["stack_room"], strings)
    os.execve(program, arguments, environment)


def start_gdb(plan: dict[str, Any], program: str, options: list[str], begin: str) -> NoReturn:
    """gdb adds the program's name to the wrapper's arguments, and ./run is this script."""
    wrapper = shlex.join([sys.executable, "-I", "./run", "--start"])
    player = ["-x", "./run.gdb.py"] if plan["schedule"] else []
    os.environ["SHELL"] = "/bin/sh"
    os.execvp("gdb", ["gdb", "-q", "-iex", "set auto-load local-gdbinit off", "-se", program,
                      "-ex", f"set exec-wrapper {wrapper}", *player, "-ex", begin, *options])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=lambda path: str(Path(path).absolute()),
                        help="run this build instead")
    parser.add_argument("--gdb", nargs=argparse.REMAINDER,
                        help="run it under gdb, which takes the arguments that follow")
    parser.add_argument("--start", help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.chdir(Path(__file__).resolve().parent)
    plan = read_plan()
    program = options.start or options.program or os.fsdecode(decode(plan["program"]))
    if not os.access(program, os.X_OK):
        fail(f"cannot run {program!r}; give the program with --program")
    if options.start or (options.gdb is None and not plan["schedule"]):
        start(plan, program)
    if not shutil.which("gdb"):
        fail("gdb is not on the PATH; it is what makes the threads take turns")
    if options.gdb is not None:
        start_gdb(plan, program, options.gdb, "res-play" if plan["schedule"] else "run")
    symbols = [] if options.program else ["-readnever"]
    start_gdb(plan, program, ["-nx", "-batch", "-iex", "set debuginfod enabled off", *symbols],
              "res-play -quit")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, LookupError) as error:
        fail(f"cannot play back run.json: {error!r}")
