"""Fixtures for the tests that run `res`.  $RES names the command; by default it is build/res."""

import functools
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from courier import Courier
from crashes import PROGRAMS, make_crash
from debugger import FAULTS, Debugger
from fleets import VARIANTS, make_fleet

os.environ["DEBUGINFOD_URLS"] = ""

# The sample programs are short enough to emulate whole, which would leave the search untested.
os.environ["RES_FROM_START"] = "never"

# A shell's background jobs ignore these, and so would the programs that are to die of them.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture(scope="session")
def res_path():
    return Path(os.environ.get("RES", Path(__file__).parent.parent / "build" / "res")).absolute()


@pytest.fixture(scope="session")
def crash(tmp_path_factory):
    """crash("shipping", "-O2") is that sample program and its core, made once."""
    @functools.cache
    def make(name, *flags):
        return make_crash(PROGRAMS / f"{name}.c", flags, tmp_path_factory.mktemp(name))
    return make


@pytest.fixture(scope="session")
def basket(crash):
    """Bound at load, so that no call goes through the loader."""
    return crash("basket", "-Wl,-z,now")


@pytest.fixture
def res(res_path):
    """Runs the command, and checks its exit status."""
    def run(*arguments, status=0):
        done = subprocess.run([res_path, *arguments], capture_output=True, text=True, input="")
        assert done.returncode == status, done.stdout + done.stderr
        return done
    return run


@pytest.fixture
def start_gdb(res_path):
    started = []

    def start(*arguments, kind=Debugger, **options):
        started.append(kind(res_path, *arguments, **options))
        return started[-1]
    yield start
    for gdb in started:
        gdb.close()


@pytest.fixture
def replay(start_gdb):
    """A gdb at the end of a crash's history, limited by steps so that load cannot change it."""
    def start(crash, limit="-steps 2000"):
        gdb = start_gdb(crash.program, crash.core)
        assert "History: " in gdb(f"res-synth {limit}")
        return gdb
    return start


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """Two cores for each of four bugs, an overflow, a signal without a cause, a machine check."""
    return make_fleet(tmp_path_factory.mktemp("fleet"), [*VARIANTS, "r0", "x4", "x5"])


@pytest.fixture
def triage(res):
    def run(*arguments, cache=None):
        keeping = ["--cache", cache] if cache else ["--no-cache"]
        return json.loads(res("triage", "--json", *keeping, *arguments).stdout)
    return run


@pytest.fixture(scope="session")
def built_courier(tmp_path_factory):
    return Courier(tmp_path_factory.mktemp("courier"))


@pytest.fixture
def courier(built_courier):
    """A test may move or change its program and library."""
    built_courier.restore()
    return built_courier


@pytest.fixture
def batch(res_path):
    """Runs `res gdb` with those arguments and commands, and returns all that it printed."""
    def run(arguments, *commands):
        script = [word for command in commands for word in ("-ex", command)]
        said = subprocess.run([res_path, "gdb", "-nx", "-batch", *arguments, *script], input="",
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
        assert not any(fault in said for fault in FAULTS), said
        return said
    return run
