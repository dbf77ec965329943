"""A real gdb on a terminal of its own, driven as a user would."""

import json
import os
import re
import select
import signal
import subprocess
from pathlib import Path

PROMPT = "<ready>"
# Only keeps a hung gdb from hanging the suite.
GIVE_UP_SECONDS = 120
SIGINT_BIT = 1 << signal.SIGINT - 1
FAULTS = ("Python Exception", "Traceback", "internal-error", "Fatal signal")
# readline switches the terminal's bracketed paste on and off around each prompt.
PASTE_MODE = re.compile(r"\x1b\[\?2004[hl]\r?")


class Debugger:
    prompt = PROMPT
    echoes = True  # pytest shows the transcript of a test that fails.
    options = ("-iex", f"set prompt {PROMPT}", "-iex", "set editing off")

    def __init__(self, res, *arguments, term="dumb"):
        self._terminal, device = os.openpty()
        settings = ["confirm off", "width 0", "height 0", "debuginfod enabled off"]
        self.process = subprocess.Popen(
            [res, "gdb", "-nx", "-q", *self.options,
             *(word for setting in settings for word in ("-iex", f"set {setting}")), *arguments],
            env={**os.environ, "TERM": term}, preexec_fn=lambda: os.login_tty(device))
        os.close(device)
        self._unread = ""
        self.greeting = self.read_until(self.prompt)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._terminal)

    def type(self, keys):
        os.write(self._terminal, keys.encode())

    def read_until(self, text):
        while text not in self._unread:
            assert select.select([self._terminal], [], [], GIVE_UP_SECONDS)[0], self._unread
            self._unread += os.read(self._terminal, 1 << 16).decode(errors="replace")
        said, _, self._unread = self._unread.partition(text)
        assert not any(fault in said for fault in FAULTS), said
        return PASTE_MODE.sub("", said).replace("\r\n", "\n")

    def __call__(self, command):
        """Runs a command, and returns what it printed."""
        self.type(command + "\n")
        said = self.read_until(self.prompt).partition("\n")[2]
        if self.echoes:
            print(f"(gdb) {command}\n{said}", end="")
        return said

    def wait_until_busy(self):
        """Until the plugin is waiting for its server, which it does with SIGINT held back."""
        status = Path(f"/proc/{self.process.pid}/status")
        while not int(re.search(r"SigBlk:\s*(\w+)", status.read_text())[1], 16) & SIGINT_BIT:
            assert self.process.poll() is None
            os.sched_yield()

    def rows(self, command):
        """What a command with -json prints."""
        said = re.sub(r"\r?[\d,]+ steps back after .*? keeps them\s*", "", self(command))
        return [json.loads(line) for line in said.splitlines() if line.strip()]

    def value(self, expression):
        """As gdb prints it, or gdb's complaint."""
        return self(f"output {expression}").strip()

    def line(self):
        return int(self("python print(gdb.selected_frame().find_sal().line)"))

    def functions(self):
        return re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+) \(", self("backtrace"), re.MULTILINE)

    def target(self):
        return self("python print(gdb.selected_inferior().connection.type)").strip()

    def servers(self):
        """The ids of the processes that this gdb has started."""
        pid = self.process.pid
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


class MiDebugger(Debugger):
    prompt = "(gdb) \r\n"
    options = ("--interpreter=mi",)

    def resume(self, command):
        """Runs a command that sets the target going, and returns all up to the next prompt."""
        self.type(command + "\n")
        return self.read_until("*stopped") + "*stopped" + self.read_until(self.prompt)


def position(stop):
    """The position that the line after a stop shows."""
    [shown] = re.findall(r"^\[(at the core|[\d,]+(?= steps? back))", stop, re.MULTILINE)
    return 0 if shown == "at the core" else int(shown.replace(",", ""))
