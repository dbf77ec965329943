"""The limits of a search, and taking one further."""

import json
import os
import re
import signal
import subprocess

import pytest

from debugger import GIVE_UP_SECONDS

EVERY_STEP = "res-suffix -instructions -count 100000 -json"


def synth(res, crash, file, *limits):
    return json.loads(res("synth", crash.program, crash.core, "-o", file, "--json", *limits).stdout)


def trace(res, file, *options):
    return [json.loads(line) for line in res("trace", file, "--json", *options).stdout.splitlines()]


def ask(gdb, command):
    """The JSON rows, without the progress line that a slow answer begins with."""
    return [json.loads(row) for row in re.findall(r"\{.*\}", gdb(command))]


def path(rows):
    """Without the values and grades, which more history may improve."""
    return {row["position"]: (row["pc"], row["kind"]) for row in rows}


def assert_usable(res, crash, file, report):
    """The saved history loads, and begins as one that was cut short by steps does."""
    assert report["replayed"] and sum(report["grades"].values()) == report["steps"]
    newest = trace(res, file, "--last", "50")
    assert len(newest) == min(50, report["steps"])
    synth(res, crash, file, "--steps", "50")
    assert path(newest).items() <= path(trace(res, file)).items()


@pytest.mark.parametrize("steps", [1, 2, 61, 333, 1000])
def test_a_limit_in_steps_is_exact(crash, res, tmp_path, steps):
    report = synth(res, crash("countdown"), tmp_path / "suffix", "--steps", str(steps))
    assert (report["steps"], report["stopped_by"]) == (steps, "steps")
    assert len(trace(res, tmp_path / "suffix")) == steps


def test_a_limit_beyond_the_start_is_not_the_reason_to_stop(crash, res, tmp_path):
    report = synth(res, crash("forgetful"), tmp_path / "suffix", "--steps", "1000")
    assert report["steps"] < 1000 and report["stopped_by"] == "outermost"


@pytest.mark.parametrize("name", ["basket", "stock", "forgetful"])
def test_the_same_limit_in_steps_gives_the_same_file(crash, res, tmp_path, name):
    files = [tmp_path / "first", tmp_path / "second"]
    first, second = (synth(res, crash(name), file, "--steps", "1500") for file in files)
    assert first == second and first["steps"]
    assert files[0].read_bytes() == files[1].read_bytes()


@pytest.mark.parametrize("seconds", ["0.000001", "0.5"])
def test_the_timeout(crash, res, tmp_path, seconds):
    countdown, file = crash("countdown"), tmp_path / "suffix"
    report = synth(res, countdown, file, "--timeout", seconds)
    assert report["stopped_by"] == "timeout"
    assert_usable(res, countdown, file, report)


def test_more_memory_buys_more_history(crash, res, tmp_path):
    countdown, file, found = crash("countdown"), tmp_path / "suffix", [0]
    for mebibytes in "2", "8":
        report = synth(res, countdown, file, "--memory", mebibytes,
                       "--timeout", str(GIVE_UP_SECONDS))
        assert report["stopped_by"] == "memory" and report["steps"] > found[-1]
        assert_usable(res, countdown, file, report)
        found.append(report["steps"])


def test_control_c_saves_what_there_is(crash, res, res_path, tmp_path):
    countdown, file = crash("countdown"), tmp_path / "suffix"
    terminal, device = os.openpty()
    with subprocess.Popen([res_path, "synth", countdown.program, countdown.core, "-o", file,
                           "--json", "--timeout", str(GIVE_UP_SECONDS)],
                          stdout=subprocess.PIPE, stderr=device) as process:
        os.close(device)
        # The progress line shows when there is something to keep.
        progress = b""
        while not re.search(rb"\d,\d{3} steps back", progress):
            progress += os.read(terminal, 1024)
        process.send_signal(signal.SIGINT)
        report = json.load(process.stdout)
    os.close(terminal)
    assert process.returncode == 0
    assert report["stopped_by"] == "interrupt" and report["steps"]
    assert_usable(res, countdown, file, report)


@pytest.mark.parametrize("name", ["basket", "stock", "countdown"])
def test_extending_keeps_every_position(crash, replay, name):
    gdb = replay(crash(name), "-steps 5")
    gdb.echoes = False
    for more in 1, 20, 70, 400:
        before = path(ask(gdb, EVERY_STEP))
        [report] = ask(gdb, f"res-synth -steps {more} -json")
        after = path(ask(gdb, EVERY_STEP))
        assert report["replayed"] and before.items() <= after.items()
        assert len(after) == len(before) + more or report["stopped_by"] == "outermost"


@pytest.mark.parametrize("name", ["basket", "stock", "countdown"])
def test_a_loaded_history_can_be_extended(crash, res, start_gdb, tmp_path, name):
    file = tmp_path / "suffix"
    saved = synth(res, crash(name), file, "--steps", "20")["steps"]
    gdb = start_gdb("-ex", f"res-load {file}")
    [report] = ask(gdb, "res-synth -steps 15 -json")
    assert (report["steps"], report["replayed"]) == (saved + 15, True)
    assert path(trace(res, file)).items() < path(ask(gdb, EVERY_STEP)).items()


@pytest.mark.parametrize("loaded", [False, True])
def test_switching_keeps_the_newer_steps_and_can_be_undone(crash, replay, tmp_path, loaded):
    gdb = replay(crash("forgetful"))
    if loaded:
        for command in "res-save", "res-load":
            gdb(f"{command} {tmp_path}/suffix")
    first = path(ask(gdb, EVERY_STEP))
    [choice] = ask(gdb, "res-suffix -alternatives -json")
    fork = choice["newest"]
    gdb(f"res-suffix -switch {choice['number']}")
    rows = ask(gdb, EVERY_STEP)
    second = path(rows)
    assert all(second[newer] == first[newer] for newer in range(1, fork))
    assert second[fork][0] == choice["other"]["pc"] != first[fork][0]
    # Being picked by the user is no evidence.
    assert [row["grade"] for row in rows if row["position"] == fork] == ["guessed"]

    [back] = ask(gdb, "res-suffix -alternatives -json")
    gdb(f"res-suffix -switch {back['number']}")
    assert path(ask(gdb, EVERY_STEP)) == first


def test_a_limit_in_steps_may_end_inside_a_long_loop(crash, res, tmp_path):
    report = synth(res, crash("checksum"), tmp_path / "suffix", "--steps", "100000")
    assert (report["steps"], report["stopped_by"]) == (100000, "steps")


def test_a_splice_that_runs_out_of_time_leaves_the_steps_before_it(crash, res, tmp_path):
    assert synth(res, crash("wander"), tmp_path / "suffix", "--timeout", "2")["steps"]
