"""Colour, the TUI window and MI."""

import re
import shlex
import subprocess
import time

import pytest

from debugger import GIVE_UP_SECONDS, MiDebugger


def test_colour_follows_the_styles(basket, start_gdb):
    gdb = start_gdb(basket.program, basket.core, term="xterm")
    gdb("res-synth -steps 100")
    assert "\x1b[33msplit\x1b[m" in gdb("res-suffix")
    gdb("set style function foreground magenta")
    gdb("set style variable intensity bold")
    assert "\x1b[35msplit\x1b[m" in gdb("res-suffix")
    assert "\x1b[36;1mbasket.shares\x1b[m" in gdb("res-rwset")
    assert "\x1b" not in gdb("res-suffix -json")
    gdb("set style enabled off")
    assert "\x1b" not in gdb("res-suffix") + gdb("res-rwset") + gdb("res-last basket.total")


class Screen:
    """A tmux server of the test's own, with one window."""

    def __init__(self, folder, command):
        self._folder = folder
        self._tmux("new-session", "-d", "-x", "120", "-y", "50", shlex.join(map(str, command)))

    def _tmux(self, *words):
        return subprocess.run(["tmux", "-u", "-S", "socket", "-f", "/dev/null", *words], check=True,
                              cwd=self._folder, capture_output=True, text=True).stdout

    def close(self):
        self._tmux("kill-server")

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def wait_for(self, pattern):
        deadline = time.monotonic() + GIVE_UP_SECONDS
        while not re.search(pattern, shown := self._tmux("capture-pane", "-p"), re.MULTILINE):
            assert time.monotonic() < deadline and "Python Exception" not in shown, shown
            time.sleep(0.05)
        return shown

    def run(self, command, pattern):
        self.press(command, "Enter")
        return self.wait_for(pattern)


@pytest.fixture
def screen(basket, res_path, tmp_path):
    started = Screen(tmp_path, [res_path, "gdb", "-nx", "-q", "-iex", "set debuginfod enabled off",
                                basket.program, basket.core])
    started.wait_for(r"^\(gdb\)")
    yield started
    started.close()


def test_the_window_follows_the_position(screen):
    screen.run("layout res", "No history yet")
    screen.run("res-synth -steps 400", r"^.=>.*/\* crash \*/")
    screen.run("res-goto cause", r"^.=>.*/\* cause \*/")
    screen.run("res-last basket.total", r"^.=>.*/\* add \*/")
    screen.run("res-last basket.total", r"\[loop, round 5 of 6")
    screen.run("focus res", "Focus set to res")
    screen.press(*["PPage"] * 9)
    screen.wait_for(r"^. +\d+ .*/\* empty \*/")
    screen.run("res-close", "No history yet")


@pytest.fixture
def front_end(basket, start_gdb):
    gdb = start_gdb(basket.program, basket.core, kind=MiDebugger)
    said = gdb("-res-synth -steps 400")
    assert "*stopped" in said and '^done,rows=[{steps="400",' in said
    return gdb


def test_a_front_end_steps_back(basket, front_end):
    assert '"reverse"' in front_end("-list-target-features")
    # From inside a line, gdb 13 steps back to its start and gdb 18 to the line before, also in
    # gdb's own recordings.  So the step begins at the start: four instructions before the call.
    for command in ("finish --reverse", "step-instruction --reverse 4", "next --reverse"):
        stop = front_end.resume(f"-exec-{command}")
        assert 'func="main"' in stop and "steps back" in stop
    assert f'line="{basket.line("cause")}"' in stop
    front_end("-break-insert cost")
    assert 'reason="breakpoint-hit"' in front_end.resume("-exec-continue --reverse")
    assert 'name="discount",arg="1",value="5"' in front_end("-stack-list-variables 1")
    assert 'signal-name="SIGFPE"' in front_end.resume("-exec-continue")


def test_a_front_end_asks_questions(basket, front_end):
    assert 'kind="call"' in front_end("-res-suffix -count 3")
    assert 'name="basket.shares"' in front_end("-res-rwset")
    assert 'value={day="17",ticks=["0","0","0","0"],desk="3"}' in front_end("-res-print stamp")
    assert '^error,msg="No symbol' in front_end("-res-last nothing")
    assert f'line="{basket.line("add")}"' in front_end.resume("-res-last basket.total")
    assert f'line="{basket.line("cause")}"' in front_end.resume("-res-goto cause")
