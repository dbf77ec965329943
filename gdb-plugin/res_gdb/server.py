"""The res-replay process.  replay/control.h describes what passes between it and the plugin."""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gdb

if TYPE_CHECKING:
    from socket import socket as Socket

Reply = dict[str, Any]

# How soon a Ctrl-C is noticed.
POLL_SECONDS = 0.05
# A server that has ignored one Ctrl-C for this long is killed by the next.
PATIENCE_SECONDS = 3.0


class ServerLost(gdb.GdbError):
    """The process is gone, and the history with it."""


def encode_path(path: str) -> str:
    return os.fsencode(path).hex()


def decode_path(text: str) -> str:
    return os.fsdecode(bytes.fromhex(text))


def encode_range(start: int, end: int) -> tuple[str, str]:
    return f"{start:x}", f"{end:x}"


def _listen(listener: Socket) -> int:
    """Binds a socket that no path leads to, and returns the descriptor that gdb reaches it by."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="res-") as path:
        folder = os.open(path, os.O_PATH)
        try:
            # A socket's own path is limited to about 100 bytes, and TMPDIR is not.
            listener.bind(f"/proc/self/fd/{folder}/socket")
            listener.listen()
            return os.open("socket", os.O_PATH, dir_fd=folder)
        finally:
            os.close(folder)


def _environment() -> dict[str, str]:
    """The server asks debuginfod only where the user has let gdb do so."""
    try:
        is_allowed = gdb.parameter("debuginfod enabled") == "on"
        urls = str(gdb.parameter("debuginfod urls")) if is_allowed else ""
    except RuntimeError:  # This gdb was built without debuginfod.
        urls = ""
    return {**os.environ, "DEBUGINFOD_URLS": urls}


class Server:
    def __init__(self, path: str) -> None:
        import socket
        import subprocess

        try:
            with socket.socket(socket.AF_UNIX) as listener:
                self._socket = _listen(listener)
                # In a session of its own, the terminal's Ctrl-C reaches it only through call().
                self._process = subprocess.Popen(
                    [path, str(listener.fileno())], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                    bufsize=0, pass_fds=[listener.fileno()], start_new_session=True,
                    env=_environment())
        except OSError as error:
            raise gdb.GdbError(f"Cannot start res-replay: {error}.") from None
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._received = bytearray()
        self._interrupted_at: float | None = None

    @property
    def address(self) -> str:
        """What `target remote` connects to."""
        return f"/proc/self/fd/{self._socket}"

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._input.close()
        self._output.close()
        os.close(self._socket)

    def call(self, name: str, on_progress: Callable[[int], None] | None = None,
             **arguments: object) -> Reply:
        """Runs one call to its end.  Ctrl-C makes that come sooner, and raises nothing."""
        # A KeyboardInterrupt could strike between reading a reply and keeping it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        self._interrupted_at = None
        try:
            self._send({"call": name, **arguments})
            while "progress" in (reply := self._receive()):
                if on_progress:
                    on_progress(reply["progress"])
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if "error" in reply:
            raise gdb.GdbError(reply["error"] + ".")
        return reply

    def _send(self, message: dict[str, object]) -> None:
        data = json.dumps(message).encode() + b"\n"
        try:
            while data:
                data = data[os.write(self._input.fileno(), data):]
        except BrokenPipeError:
            raise self._lost() from None

    def _receive(self) -> Reply:
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            if select.select([self._output], [], [], POLL_SECONDS)[0]:
                chunk = os.read(self._output.fileno(), 1 << 16)
                if not chunk:
                    raise self._lost()
                self._received += chunk
            elif signal.sigtimedwait([signal.SIGINT], 0):
                self._interrupt()
        reply: Reply = json.loads(self._received[:end])
        del self._received[:end + 1]
        return reply

    def _interrupt(self) -> None:
        if self._interrupted_at is None:
            self._interrupted_at = time.monotonic()
        overdue = time.monotonic() - self._interrupted_at > PATIENCE_SECONDS
        self._process.send_signal(signal.SIGKILL if overdue else signal.SIGINT)

    def _lost(self) -> ServerLost:
        status = self._process.wait()
        how = f": {signal.strsignal(-status)}" if status < 0 else ""
        return ServerLost(f"res-replay ended{how}. The history is gone; res-synth starts again.")


class Progress:
    """One line that counts the steps of a running search, on a terminal only."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._width = 0

    def __enter__(self) -> Callable[[int], None]:
        return self._show

    def __exit__(self, *exception: object) -> None:
        if self._width:
            # Two more for the ^C that the terminal may have echoed.
            self._write(" " * (self._width + 2) + "\r")

    def _show(self, steps: int) -> None:
        if os.isatty(2):
            seconds = time.monotonic() - self._started
            line = f"{steps:,} steps back after {seconds:.1f} s; Ctrl-C keeps them"
            self._width = max(self._width, len(line))
            self._write(line.ljust(self._width))

    @staticmethod
    def _write(line: str) -> None:
        sys.stderr.write("\r" + line)
        sys.stderr.flush()
