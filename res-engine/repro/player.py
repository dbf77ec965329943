"""Makes the program's threads take turns as run.json says.  ./run loads this into gdb.

One thread runs at a time.  One that would sleep is held at the entry of its system call, so the
kernel never chooses who runs.
"""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

import gdb

FUTEX, EXIT, EXIT_GROUP, CLONES = 202, 60, 231, (56, 435)
# sched_yield, pause, nanosleep, rt_sigtimedwait, rt_sigsuspend, clock_nanosleep
SLEEPS = (24, 34, 35, 128, 130, 230)
FUTEX_WAITS, FUTEX_COMMAND = (0, 9), 0x7f
AT_ENTRY = -38  # what rax holds until a system call has run
CANNOT_RUN = 125


class Strayed(Exception):
    """The program did something that the schedule does not have."""


def quietly(command: str) -> None:
    with gdb.with_parameter("suppress-cli-notifications", True):
        gdb.execute(command, to_string=True)


def register(name: str) -> int:
    return int(gdb.selected_frame().read_register(name))


def memory(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def is_running() -> bool:
    return bool(gdb.selected_inferior().pid)


def would_sleep() -> bool:
    """For a thread at the entry of a system call."""
    if register("orig_rax") != FUTEX:
        return register("orig_rax") in SLEEPS
    return (register("rsi") & FUTEX_COMMAND in FUTEX_WAITS and
            int.from_bytes(memory(register("rdi"), 4), "little") == register("rdx") & 0xffffffff)


def find_address(place: dict[str, Any]) -> int | None:
    """Only if the code there is the same."""
    process = Path("/proc", str(gdb.selected_inferior().pid))
    module = place["module"] or (process / "exe").readlink().name
    for line in (process / "maps").read_text(errors="replace").splitlines():
        if line.endswith(f"/{module}"):
            address: int = int(line.partition("-")[0], 16) + place["offset"]
            code = bytes.fromhex(place["code"])
            try:
                return address if memory(address, len(code)) == code else None
            except gdb.MemoryError:
                return None
    return None


def find_in_other_build(place: dict[str, Any]) -> int | None:
    """Names are looked up as data, never parsed as part of a command."""
    name = place.get("function")
    symbol = name and (gdb.lookup_global_symbol(name) or gdb.lookup_static_symbol(name))
    if symbol:
        return int(symbol.value().address)
    for progress in gdb.decode_line("main")[1] or ():
        if progress.symtab and Path(progress.symtab.filename).name == place.get("file"):
            rows = progress.symtab.linetable().line(place["line"])
            return min((row.pc for row in rows or ()), default=None)
    return None


def break_at(place: dict[str, Any] | None) -> gdb.Breakpoint:
    address = place and (find_address(place) or find_in_other_build(place))
    if not address:
        raise Strayed("this build lacks the place where the next ends")
    point = gdb.Breakpoint(f"*{address:#x}", internal=True)
    point.silent = True
    return point


def catch_calls() -> gdb.Breakpoint:
    quietly(f"catch syscall {' '.join(map(str, (FUTEX, EXIT, *CLONES, *SLEEPS)))}")
    point = gdb.breakpoints()[-1]
    point.silent = True
    return point


class Playback:
    """One run of the program."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan, self.stints = plan, plan["schedule"]["stints"]
        self.index = 0
        self.end: gdb.Breakpoint | None = None
        self.birth: gdb.Breakpoint | None = None
        self.hits: list[gdb.Breakpoint] = []  # of the latest stop
        self.outcome = ""  # of the stint, once it is over
        self.is_over = False
        self.calls = catch_calls()
        self.threads: list[gdb.InferiorThread] = []  # in the order of their birth
        gdb.events.stop.connect(self.note_stop)

    def close(self) -> None:
        if self.is_over:
            return
        self.is_over = True
        gdb.events.stop.disconnect(self.note_stop)
        for point in self.end, self.birth, self.calls:
            if point and point.is_valid():
                point.delete()

    def release(self) -> None:
        self.close()
        quietly("set scheduler-locking off")
        self.resume(gdb.selected_inferior().threads()[0])

    def follow_death(self, thread: gdb.InferiorThread) -> None:
        """Of a process that a signal ends, gdb may hear only that the running thread is gone."""
        if is_running() and not thread.is_valid():
            try:
                self.release()
            except gdb.error:
                # gdb has reaped it, and cannot resume it to report that.
                if Path("/proc", str(gdb.selected_inferior().pid)).exists():
                    raise
                quietly("kill")

    def note_stop(self, event: object) -> None:
        """Also sees the stops of the user's own commands."""
        self.hits = list(getattr(event, "breakpoints", ()))
        if self.end in self.hits:
            self.outcome = "arrival"
        elif self.calls in self.hits and register("rax") == AT_ENTRY:
            if register("orig_rax") in CLONES:
                self.outcome = "spawn"
            elif register("orig_rax") == EXIT:
                self.outcome = "exit"
            elif would_sleep():
                self.outcome = "wait"

    def resume(self, thread: gdb.InferiorThread) -> None:
        self.hits = []
        thread.switch()
        quietly("continue")

    def is_interrupted(self) -> bool:
        return not self.hits or any(hit not in (self.end, self.calls) for hit in self.hits)

    def begin(self) -> bool:
        """Runs to the first stop, before which there is only one thread."""
        quietly("run")
        if is_running():
            quietly("set scheduler-locking on")
            self.threads.append(gdb.selected_thread())
        return not self.is_interrupted()

    def finish_spawn(self, parent: gdb.InferiorThread) -> None:
        """gdb lets a new thread run at once, so it is caught at its first function."""
        if self.plan["schedule"]["thread_start"] and not self.birth:
            self.birth = break_at(self.plan["schedule"]["thread_start"])
        has_returned = is_born = False
        while not (has_returned and is_born):
            child = max(gdb.selected_inferior().threads(), key=lambda thread: thread.num)
            if has_returned and child in self.threads:
                raise Strayed("it made no thread")
            self.resume(child if has_returned else parent)
            has_returned |= self.calls in self.hits
            is_born |= self.birth in self.hits
        self.threads.append(max(gdb.selected_inferior().threads(), key=lambda thread: thread.num))

    def play_stint(self, stint: dict[str, Any]) -> bool:
        """False if it was interrupted: by the failure, or by the user's breakpoint."""
        thread = self.threads[stint["thread"]]
        if stint["until"] == "arrival" and not self.end:
            self.end = break_at(stint["place"])
            self.end.ignore_count = stint["arrivals"] - 1
        while not self.outcome:
            self.resume(thread)
            self.follow_death(thread)
            if self.is_interrupted():
                return False
        outcome, self.outcome = self.outcome, ""
        if self.end:
            self.end.delete()
            self.end = None
        if outcome != stint["until"]:
            raise Strayed(f"the next ended in {outcome}, not {stint['until']}")
        if outcome == "spawn":
            self.finish_spawn(thread)
        elif outcome == "exit":
            self.resume(thread)
        return True

    def confirm_hang(self, quits: bool) -> None:
        last = {self.threads[stint["thread"]]: stint["until"] for stint in self.stints}
        for thread in gdb.selected_inferior().threads():
            thread.switch()
            # One that waits for a descriptor is held before its system call.
            if last.get(thread) != "arrival" and not would_sleep():
                raise Strayed("a thread could still run")
        print("run: every thread waits for ever", file=sys.stderr)
        self.close()
        thread = self.threads[self.plan["schedule"]["signalled"]]
        thread.switch()
        if quits:
            os.kill(gdb.selected_inferior().pid, signal.Signals(self.plan["signal"]))
            self.resume(thread)
            self.follow_death(thread)

    def play(self, quits: bool) -> None:
        if not self.calls.is_valid():
            self.calls = catch_calls()
        if not self.threads and not self.begin():
            return
        try:
            while self.index < len(self.stints):
                if not self.play_stint(self.stints[self.index]):
                    return
                self.index += 1
            self.confirm_hang(quits)
        except Strayed as problem:
            print(f"run: the program left the schedule after {self.index} of {len(self.stints)} "
                  f"stints: {problem}; its threads now run freely", file=sys.stderr)
            self.release()

    def can_go_on(self) -> bool:
        return not self.is_over and is_running() and gdb.selected_thread() in self.threads


def watch_status() -> None:
    """Keeps the exit status in $res_status, for when gdb loses it.  Neither catchpoint stops."""
    gdb.set_convenience_variable("res_status", CANNOT_RUN)
    statuses = {"signal": "128 + $_siginfo.si_signo", f"syscall {EXIT_GROUP}": "$rdi & 255"}
    for event, status in statuses.items():
        quietly(f"catch {event}")
        gdb.breakpoints()[-1].condition = f"($res_status = {status}) < 0"


def exit_status() -> int:
    number, code = (gdb.convenience_variable(name) for name in ("_exitsignal", "_exitcode"))
    if number is not None:
        return 128 + int(number)
    return int(gdb.parse_and_eval("$res_status") if code is None else code)


class Play(gdb.Command):
    """Run the program, with its threads taking turns as the schedule says.
Usage: res-play [-again]

It stops at your breakpoints and at the failure.  Step as you like, and use it again to go on.
With -again, or once the program has ended, it starts from the beginning."""

    def __init__(self) -> None:
        super().__init__("res-play", gdb.COMMAND_RUNNING)
        self.plan = json.loads(Path("run.json").read_bytes())
        self.playback: Playback | None = None

    def invoke(self, argument: str, from_tty: bool) -> None:
        quits = argument == "-quit"
        if argument not in ("", "-again", "-quit"):
            raise gdb.GdbError("Usage: res-play [-again]")
        if quits:
            for setting in "handle all nostop noprint pass", "set print thread-events off":
                quietly(setting)
            watch_status()
        if argument or not self.playback or not self.playback.can_go_on():
            if self.playback:
                self.playback.close()
            if is_running():
                quietly("kill")
            self.playback = Playback(self.plan)
        self.playback.play(quits)
        if quits:
            gdb.execute(f"quit {exit_status()}")
        elif is_running():
            gdb.execute("frame")


Play()
