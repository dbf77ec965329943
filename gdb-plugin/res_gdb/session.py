"""The life of a replay: its server, gdb's connection to it, and the way back to the core."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import gdb

from . import libraries, stepping, style, target
from .server import Progress, Reply, Server, ServerLost, decode_path, encode_path, encode_range

GRADES = ("proven", "likely", "guessed")
# With these off, gdb's refusals name the reason.
READ_ONLY = {"may-write-memory": "off", "may-call-functions": "off"}


class Session:
    def __init__(self, server_path: str) -> None:
        self._server_path = server_path
        self.values = "likely"
        self.changes = 0  # Rises when the history, the position or the values shown do.
        self.jumps = 0
        self._server: Server | None = None
        self._capture: io.StringIO | None = None
        self._is_quiet = False
        self._core_path = ""
        self._libraries: list[libraries.Library] = []
        self._connection: gdb.TargetConnection | None = None
        self._settings = ExitStack()
        gdb.events.cont.connect(self._on_resume)
        gdb.events.stop.connect(self._on_stop)
        # Not gdb.post_event: gdb 13 crashes if it exits while one is waiting.
        gdb.events.before_prompt.connect(self.tidy)
        gdb.events.before_prompt.connect(style.note_prompt)
        getattr(gdb.events, "connection_removed").connect(self._on_connection_removed)

    @property
    def replaying(self) -> bool:
        return self._connection is not None and target.connection() is self._connection

    def require_history(self) -> None:
        if not self.replaying:
            raise gdb.GdbError("There is no history yet; run res-synth or res-load first.")

    def ask(self, name: str, **arguments: object) -> Reply:
        """Runs a call on the history.  If the reply says so, jump() must follow."""
        self.require_history()
        return self._call(name, lwp=gdb.selected_thread().ptid[1], **arguments)

    def report(self, name: str, **arguments: object) -> Reply:
        """Runs a call on the history, prints its text, and follows it if it jumps."""
        reply = self.ask(name, **arguments)
        self._write(reply["text"])
        if reply["jumps"]:
            self.jump(reply, quietly="json" in arguments)
        return reply

    def report_on_core(self, name: str, **arguments: object) -> Reply:
        """Runs a call that needs no history, prints its text, and leaves gdb where it is."""
        if self.replaying:
            return self.report(name, **arguments)
        with self._starting():
            self._open_core(arguments.get("file"))
            reply = self._call(name, **arguments)
        self._stop_server()
        self._write(reply["text"])
        return reply

    def jump(self, reply: Reply, quietly: bool) -> None:
        """A step makes gdb and its front end update all that they show."""
        self._select_thread(reply["jumper"], quietly)
        self.jumps += 1
        self._is_quiet = quietly
        try:
            with target.changed_settings({"suppress-cli-notifications": "on"} if quietly else {}):
                gdb.execute("stepi")
        finally:
            self._is_quiet = False

    def is_mapped(self, address: int) -> bool:
        return bool(self.ask("probe", range=encode_range(address, address))["mapped"])

    def write_json(self, row: dict[str, object]) -> None:
        self._write(json.dumps(row) + "\n")

    @contextmanager
    def capturing(self) -> Iterator[io.StringIO]:
        """Takes the reports, and leaves gdb's own output alone."""
        self._capture = io.StringIO()
        try:
            yield self._capture
        finally:
            self._capture = None

    def _write(self, text: str) -> None:
        (self._capture or sys.stdout).write(text)

    def make_history(self, name: str, **arguments: object) -> None:
        """Runs a call that makes or replaces the history, and enters replay if gdb is on a core."""
        self.changes += 1
        if self.replaying:
            self.report(name, **arguments)
            target.forget_values()
            return
        with self._starting():
            self._open_core(arguments.get("file"))
            reply = self._call(name, **arguments)
            self._enter()
        self._write(reply["text"])

    def open_files_of(self, suffix_path: str) -> None:
        """Opens in gdb the program and the core that a saved suffix names."""
        with self._starting():
            reply = self._call("locate", file=encode_path(suffix_path))
        self._stop_server()
        target.open_program(decode_path(reply["program"]))
        libraries.adopt_sysroot(libraries.listed_in(reply))
        target.open_core(decode_path(reply["core"]))

    def show_values(self, grade: str) -> None:
        self.values = grade
        self.changes += 1
        if self._connection is not None:
            self._call("values", grade=grade)
            target.forget_values()

    @contextmanager
    def showing(self, grade: str) -> Iterator[None]:
        before = self.values
        self.show_values(grade)
        try:
            yield
        finally:
            self.show_values(before)

    def close(self) -> None:
        """Ends the replay, and reopens the core unless gdb has moved on to another target."""
        with target.switching():
            if self.replaying:
                self._connection = None
                target.run("disconnect")
            self._stop_server()
            self._settings.close()
            if target.connection() is None:
                target.open_core(self._core_path)

    def tidy(self) -> None:
        """Closes a replay whose connection was ended by gdb or by a fault in the server."""
        if self._server and self._connection is None:
            self.close()

    @contextmanager
    def _starting(self) -> Iterator[None]:
        if self._server:
            raise gdb.GdbError("Another inferior is replaying; select it, and run res-close.")
        self._server = Server(self._server_path)
        try:
            yield
        except BaseException:
            self._stop_server()
            raise

    def _stop_server(self) -> None:
        if self._server:
            self._server.close()
        self._server = None

    def _call(self, name: str, **arguments: object) -> Reply:
        assert self._server
        try:
            with Progress() as show:
                return self._server.call(name, show, palette=style.palette(), **arguments)
        except ServerLost:
            if self.replaying:
                self.close()
            raise

    def _open_core(self, suffix_file: object) -> None:
        self._core_path = target.core_path()
        if gdb.parameter("non-stop"):
            raise gdb.GdbError("Replay needs all-stop mode; run: set non-stop off")
        program, sysroot = target.program_path(), target.sysroot()
        reply = self._call("open", program=encode_path(program) if program else None,
                           core=encode_path(self._core_path), file=suffix_file,
                           sysroot=encode_path(sysroot) if sysroot else None,
                           libraries=[encode_path(path) for path in target.libraries()])
        sys.stderr.write(reply["text"])
        self._libraries = libraries.listed_in(reply)
        if not program:
            # Only on opening a core does gdb place the program, and read the list of libraries.
            with target.switching():
                target.run("core-file")
                target.open_program(decode_path(reply["program"]))
                target.open_core(self._core_path)
        self._call("values", grade=self.values)

    def _enter(self) -> None:
        assert self._server
        stepping.install_hooks()
        with target.switching():
            try:
                # The core goes first: a new sysroot would make gdb read its libraries again.
                target.run("core-file")
                search = self._settings.enter_context(libraries.search_settings(self._libraries))
                self._settings.enter_context(target.changed_settings({**search, **READ_ONLY}))
                target.connect(self._server.address)
            except BaseException:
                self._settings.close()
                target.open_core(self._core_path)
                raise
        self._connection = target.connection()

    @staticmethod
    def _select_thread(lwp: int, quietly: bool) -> None:
        """gdb would take a stop in any thread but the one that it steps for a stray SIGTRAP."""
        [thread] = [each for each in gdb.selected_inferior().threads() if each.ptid[1] == lwp]
        if thread.num != gdb.selected_thread().num and not quietly:
            gdb.write(f"[Switching to thread {thread.num} (LWP {lwp})]\n")
        target.run("maintenance flush register-cache")
        target.run("maintenance flush dcache")
        thread.switch()

    # These events are no time to switch targets.  gdb finds a lost server by itself, and says so.

    def _on_resume(self, event: object) -> None:
        if self.replaying and self._server:
            try:
                self._server.call("resume", lwp=gdb.selected_thread().ptid[1],
                                  lines=stepping.take_lines())
            except ServerLost:
                pass

    def _on_stop(self, event: object) -> None:
        self.changes += 1
        if self.replaying and self._server and not self._is_quiet:
            try:
                gdb.write(self._server.call("where", palette=style.palette())["text"])
            except ServerLost:
                pass

    def _on_connection_removed(self, event: Any) -> None:
        if event.connection is self._connection:
            self._connection = None
