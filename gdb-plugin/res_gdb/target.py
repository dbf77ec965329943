"""Switches gdb between a core and its replay, keeping what the user has set up."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import gdb

# gdb takes names with this prefix from the target, which here has no files to give.
TARGET_PREFIX = "target:"
QUIET = {"suppress-cli-notifications": "on", "print inferior-events": "off",
         "print thread-events": "off", "confirm": "off"}


def major_version() -> int:
    return int(gdb.parse_and_eval("$_gdb_major"))


def run(command: str) -> str:
    return gdb.execute(command, to_string=True) or ""


def _checked(text: str) -> str:
    """gdb.execute would run whatever follows a newline, and drop a space at the end."""
    if not text.isprintable() or text != text.strip():
        raise gdb.GdbError(f"gdb cannot reopen {text!a}; give the file a plainer name.")
    return text


def _quoted(path: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", _checked(path)) + '"'


def _setting(name: str) -> str:
    value = gdb.parameter(name)
    return ("on" if value else "off") if isinstance(value, bool) else str(value or "")


@contextmanager
def changed_settings(settings: dict[str, str]) -> Iterator[None]:
    with ExitStack() as undo:
        for name, value in settings.items():
            before = _setting(name)
            if value != before:
                run(f"set {name} {value}")
                undo.callback(run, f"set {name} {before}")
        yield


def sysroot() -> str:
    return _setting("sysroot").removeprefix(TARGET_PREFIX)


def libraries() -> list[str]:
    """The files that gdb has found, separate debug files among them."""
    names = (objfile.filename for objfile in gdb.objfiles())
    return [name for name in names if name and os.path.isfile(name)]


def connection() -> gdb.TargetConnection | None:
    current: gdb.TargetConnection | None = getattr(gdb.selected_inferior(), "connection")
    return current


def program_path() -> str | None:
    """gdb 13 tells Python only of the file with the symbols, which may lack the code."""
    named = re.search(r"^Local exec file:\n\t`(.*?)',\s+file type ", run("info target"),
                      re.M | re.S)
    return named[1] if named else gdb.selected_inferior().progspace.filename


def core_path() -> str:
    current = connection()
    if current is None:
        raise gdb.GdbError("No core is open; start with: res gdb PROGRAM CORE")
    if current.type != "core":
        raise gdb.GdbError("RES needs a core, not a live process; make one with gcore, "
                           "and open it with core-file.")
    # Under MI, gdb 18 wraps the first one's output in MI's records; the TUI swallows the second's.
    for command in ("info target", 'interpreter-exec console "info target"'):
        if named := re.search(r"^\t`(.*?)',\s+file type \S+\.\n\t0x", run(command), re.M | re.S):
            return _checked(named[1])
    raise gdb.GdbError("gdb does not say which core is open; reopen it with core-file.")


def open_program(path: str) -> None:
    run(f"file {_quoted(path)}")


def set_sysroot(path: str) -> None:
    run(f"set sysroot {_checked(path)}")


def _is_elf(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(4) == b"\x7fELF"
    except OSError:
        return False


def _unpacked(name: str) -> str:
    """A plain copy of a packed core, which lasts as long as gdb.  See corefile/unpack.h."""
    import subprocess
    import tempfile

    try:
        with tempfile.TemporaryFile(dir=os.environ.get("TMPDIR") or "/var/tmp") as copy:
            done = subprocess.run([os.environ.get("RES_COMMAND", "res"), "unpack", "--", name],
                                  stdin=subprocess.DEVNULL, stdout=copy, stderr=subprocess.PIPE)
            if done.returncode:
                raise gdb.GdbError(done.stderr.decode(errors="replace").strip())
            path = f"/proc/{os.getpid()}/fd/{os.dup(copy.fileno())}"
    except OSError as error:
        raise gdb.GdbError(f"Cannot unpack the core: {error}.") from None
    os.environ["RES_UNPACKED"] = f"{path}={name}"
    return path


def open_core(name: str) -> None:
    path = name if _is_elf(name) else _unpacked(name)
    # Before gdb 16, quotes would be taken as part of the name.
    takes_quotes = major_version() >= 16
    run(f"core-file {_quoted(path) if takes_quotes else _checked(path)}")


def connect(address: str) -> None:
    # Not captured: that would also swallow the notifications that an MI front end needs.
    gdb.execute(f"target remote {address}")


def forget_values() -> None:
    """Makes gdb read registers and memory again, and keeps the selected frame if it can."""
    level = gdb.selected_frame().level()
    run("maintenance flush register-cache")
    run("maintenance flush dcache")
    frame = gdb.newest_frame()
    while frame.level() < level and (older := frame.older()):
        frame = older
    frame.select()


@contextmanager
def switching() -> Iterator[None]:
    """Keeps gdb quiet, and carries over what it ties to threads; a new target has new ones."""
    threads = gdb.selected_inferior().threads()
    lwps = {thread.global_num: thread.ptid[1] for thread in threads}
    names = {thread.ptid[1]: thread.name for thread in threads}
    bound = [(point, lwps[point.thread]) for point in gdb.breakpoints() if point.thread in lwps]
    for point, _ in bound:
        point.thread = None
    try:
        with changed_settings(QUIET):
            yield
    finally:
        by_lwp = {thread.ptid[1]: thread for thread in gdb.selected_inferior().threads()}
        for lwp, thread in by_lwp.items():
            thread.name = names.get(lwp)
        for point, lwp in bound:
            if point.is_valid() and lwp in by_lwp:
                point.thread = by_lwp[lwp].global_num
