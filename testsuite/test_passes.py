"""The synthesis of a threaded history: its limits, taking it further, and idle threads."""

import json

import pytest

from crashes import PROGRAMS, make_crash
from test_search import EVERY_STEP, ask, synth, trace


def steps_of(rows):
    return {row["position"]: (row["lwp"], row["pc"], row["kind"]) for row in rows}


@pytest.fixture(scope="module")
def pair(crash):
    return crash("crowd", "-DIDLE=0", "-O2", "-Wl,-z,now")


@pytest.mark.parametrize("steps", [1, 50, 71])
def test_a_limit_in_steps_is_shared_among_the_threads(pair, res, tmp_path, steps):
    report = synth(res, pair, tmp_path / "suffix", "--steps", str(steps))
    assert (report["steps"], report["replayed"]) == (steps, True)
    assert len({row["lwp"] for row in trace(res, tmp_path / "suffix")}) == min(steps, 2)


@pytest.mark.parametrize("reloads", [False, True])
def test_extending_keeps_every_position(pair, replay, tmp_path, reloads):
    gdb = replay(pair, "-steps 60")
    before = steps_of(ask(gdb, EVERY_STEP))
    if reloads:
        gdb(f"res-save {tmp_path}/suffix")
        gdb("res-close")
        gdb(f"res-load {tmp_path}/suffix")
    gdb("res-synth -steps 60")
    after = steps_of(ask(gdb, EVERY_STEP))
    assert len(before) == 60 < len(after) and before.items() <= after.items()


def test_two_idle_threads_stand_for_the_rest(crash, res, tmp_path):
    crowd = crash("crowd", "-DIDLE=30", "-O2", "-Wl,-z,now")
    synth(res, crowd, tmp_path / "suffix")
    assert len({row["lwp"] for row in trace(res, tmp_path / "suffix")}) <= 6
    cause = json.loads(res("why", tmp_path / "suffix", "--json").stdout)["cause"]
    assert cause["line"] == crowd.line("cause")


def test_a_thread_that_has_just_started_another_has_a_history(res, tmp_path):
    # Those are clone and clone3.  The second stop is at the return.
    crash = make_crash(PROGRAMS / "relay.c", [], tmp_path,
                       ["catch syscall 56 435", "run", "set scheduler-locking on", "continue"])
    synth(res, crash, tmp_path / "suffix", "--steps", "200")
    assert "pthread_create" in res("suffix", tmp_path / "suffix").stdout


def test_a_thread_whose_function_ended_in_a_tail_call(crash, res, tmp_path):
    parting = crash("parting", "-O2")
    synth(res, parting, tmp_path / "suffix", "--steps", "200")
    cause = json.loads(res("why", tmp_path / "suffix", "--json").stdout)["cause"]
    assert cause["line"] == parting.line("cause") and "position" in cause


def test_a_bound_on_preemptions_must_be_a_number(pair, res):
    said = res("synth", pair.program, pair.core, "--preemptions", "-1", status=2)
    assert "--preemptions needs a whole number" in said.stderr
