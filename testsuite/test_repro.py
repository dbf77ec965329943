"""res repro, and its playbacks on the real programs."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from crashes import PROGRAMS, Crash, dump_core, make_crash
from deadlocks import dump_asleep, make_deadlock
from playbacks import play

SAMPLES = Path(__file__).parent / "samples"
ORDERS = "width 0\ndraw\n"


def build(name, program, *flags):
    subprocess.run(["gcc", "-g", "-pthread", *flags, "-o", program, PROGRAMS / name], check=True)
    return program


def make_lingering_crash(name, flags, folder):
    """The file that makes the race sure exists only while the core is made."""
    linger = folder / "linger"
    linger.touch()
    crash = make_crash(PROGRAMS / name, [f'-DLINGER="{linger}"', *flags], folder)
    linger.unlink()
    return crash


@pytest.fixture
def repro(res, tmp_path):
    def run(crash, *options, status=0):
        command = ["repro", crash.program, crash.core, "-o", tmp_path / "repro", "--timeout", "200"]
        return json.loads(res(*command, "--json", *options, status=status).stdout)
    run.folder = tmp_path / "repro"
    return run


@pytest.fixture(scope="module")
def keypad(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keypad")
    (folder / "keys").write_text("1234#4Z*xx!")
    return make_crash(PROGRAMS / "keypad.c", ["-O2"], folder, ["run < keys"])


@pytest.fixture(scope="module")
def intake_program(tmp_path_factory):
    return build("intake.c", tmp_path_factory.mktemp("intake") / "intake", "-O1")


@pytest.fixture
def intake(intake_program, tmp_path):
    return Crash(PROGRAMS / "intake.c", intake_program, tmp_path / "core")


@pytest.fixture(scope="module")
def rivals(tmp_path_factory):
    return make_lingering_crash("rivals.c", ["-O1"], tmp_path_factory.mktemp("rivals"))


def test_finds_an_input_that_the_core_lacks(repro, keypad):
    report = repro(keypad)
    assert report["failure"] == f"SIGSEGV in press ({keypad.place('fault')})"
    assert report["inputs"] == [{"name": "stdin", "size": 5, "source": "search"}]
    assert (repro.folder / "stdin").read_text() == "#4Z*!"
    assert play(repro.folder)[0] == 128 + signal.SIGSEGV
    assert keypad.place("fault") in play(repro.folder, "--gdb", "-nx", "-batch", "-ex", "bt")[1]


def test_finds_lines_of_commands(repro, intake, tmp_path):
    (tmp_path / "orders").write_text(ORDERS)
    repro(dump_core(intake, ["run stdin < orders"]))
    assert play(repro.folder)[0] == 128 + signal.SIGFPE


def test_takes_a_file_from_the_core_and_keeps_the_playback_in_its_folder(repro, intake, tmp_path):
    orders, log = tmp_path / "orders", tmp_path / "log"
    orders.write_text(ORDERS)
    dump_core(intake, [f"run file {orders} {log}"])
    orders.unlink()
    log.write_text("")
    assert repro(intake)["inputs"] == [{"name": "orders", "size": len(ORDERS), "source": "core"}]
    assert (repro.folder / "orders").read_text() == ORDERS
    # The program empties its input, and refuses a log that is not empty.
    assert [play(repro.folder)[0] for _ in range(2)] == [128 + signal.SIGFPE] * 2
    assert (repro.folder / "log").read_text() == "begun\n"
    assert not orders.exists() and log.read_text() == ""


def test_starts_from_given_inputs(repro, keypad, tmp_path):
    (tmp_path / "given").mkdir()
    (tmp_path / "given" / "stdin").write_text("...#4Z*!")
    assert repro(keypad, "--inputs", tmp_path / "given")["inputs"][0]["source"] == "given"
    assert (repro.folder / "stdin").read_text() == "...#4Z*!"


def test_finds_an_argument_that_was_wiped(repro, intake):
    report = repro(dump_core(intake, ["run argument secret"]))
    assert report["inputs"] == [{"name": "argument 2", "size": 6, "source": "search"}]
    assert json.loads((repro.folder / "run.json").read_text())["arguments"][2] == "secret"


def test_a_call_through_null_must_come_from_the_same_place(repro, intake, tmp_path):
    (tmp_path / "key").write_text("k")
    report = repro(dump_core(intake, ["run callback < key"]))
    assert report["failure"] == f"SIGSEGV in main ({intake.place('late')})"
    assert (repro.folder / "stdin").read_text() == "k"


def test_a_race_with_a_thread_that_main_does_not_wait_for(repro, tmp_path):
    crash = make_lingering_crash("hasty.c", [], tmp_path)
    assert repro(crash)["failure"] == f"SIGSEGV in main ({crash.place('fault')})"
    assert [play(repro.folder)[0] for _ in range(3)] == [128 + signal.SIGSEGV] * 3


@pytest.mark.parametrize("flags", [[], ["-DALARM"]])
def test_a_watchdog_must_have_the_deadlock_behind_it(repro, tmp_path, flags):
    crash = make_lingering_crash("watchdog.c", flags, tmp_path)
    repro(crash)
    said = play(repro.folder, "--gdb", "-nx", "-batch", "-ex", "thread apply all bt")[1]
    assert "received signal SIGABRT" in said and said.count(crash.place("second")) == 2


def test_a_stack_overflows_at_the_same_instruction(repro, intake):
    probe = ["-nx", "-batch", "-ex", "print/x (long) $sp & 0xfff", "-ex", "print $pc"]
    limit = "set exec-wrapper prlimit --stack=8388608"
    assert repro(dump_core(intake, [limit, "run deep"]))["failure"].startswith("a stack overflow")
    wanted = subprocess.run(["gdb", *probe, intake.program, intake.core], capture_output=True,
                            text=True).stdout.splitlines()[-2:]
    said = play(repro.folder, "--gdb", *probe)[1]
    assert wanted[0].startswith("$1 = ") and all(line in said for line in wanted)


def test_text_from_the_core_stays_text(repro, intake, tmp_path, monkeypatch):
    odd = os.fsdecode(b"$(touch ran)`touch ran`'\"\n\xff; touch ran")
    monkeypatch.setenv("ODD", odd)
    repro(dump_core(intake, ['run echo "$ODD" "" > /dev/null']))
    monkeypatch.delenv("ODD")
    for options in [], ["--gdb", "-nx", "-batch"]:
        assert f"[{odd}][][{odd}]\n" in play(repro.folder, *options)[1]
    assert not list(tmp_path.rglob("ran"))
    assert "touch" not in (repro.folder / "run").read_text()


def test_says_what_blocked_it(res, intake, tmp_path):
    dump_core(intake, ["run process"])
    said = res("repro", intake.program, intake.core, "-o", tmp_path / "out", "--timeout", "1",
               status=1).stdout
    assert said.startswith("Not reproduced: SIGABRT in main (intake.c:")
    assert "\nClosest:    main (intake.c:" in said
    assert "\nBlocked:    it started another process" in said
    assert not (tmp_path / "out").exists()


def test_refuses_what_it_cannot_use(res, intake, keypad, tmp_path):
    dump_asleep(intake, "run wait", 0, 1)
    out = ["-o", tmp_path / "out"]
    assert "no failure" in res("repro", intake.program, intake.core, *out, status=1).stderr
    command = ["repro", keypad.program, keypad.core]
    assert "-o DIR" in res(*command, status=2).stderr
    assert "in the way" in res(*command, "-o", tmp_path, status=1).stderr
    assert "not a folder" in res(*command, *out, "--inputs", keypad.core, status=1).stderr
    assert "not a program" in res(*command, *out, "--fixed", keypad.source, status=1).stderr


def test_validates_patches(repro, keypad, tmp_path):
    def validate(*flags, status, seconds="200"):
        program = build("keypad.c", tmp_path / "patched", *flags)
        return repro(keypad, "--fixed", program, "--timeout", seconds, status=status)["fixed"]

    assert validate("-O0", status=3)["same_inputs"]
    hidden = validate("-O1", "-DOPEN_KEY='%'", status=3)
    assert not hidden["same_inputs"] and hidden["first_ending"] == "it exited with status 0"
    assert play(repro.folder, "--program", tmp_path / "patched")[0] == 0
    assert play(Path(hidden["script"]).parent)[0] == 128 + signal.SIGSEGV
    assert not validate("-O2", "-DFIXED", status=0, seconds="2")["reproduced"]


def test_validates_no_patch_against_other_inputs(res, repro, keypad):
    repro(keypad)
    (repro.folder / "stdin").write_text("#4Z*?")
    command = ["repro", keypad.program, keypad.core, "-o", repro.folder, "--fixed", keypad.program]
    assert "do not reproduce this core" in res(*command, status=1).stderr


def test_enforces_a_schedule(repro, rivals):
    assert repro(rivals)["stints"] > 3
    for _ in range(3):
        status, said = play(repro.folder)
        assert status == 128 + signal.SIGSEGV and "left the schedule" not in said


def test_a_schedule_survives_the_users_breakpoints(repro, rivals):
    repro(rivals)
    typed = "break clear\nres-play -again\nnext\ndelete\nres-play\nbt 1\n"
    said = play(repro.folder, "--gdb", "-nx", typed=typed)[1]
    assert said.count("received signal SIGSEGV") == 2 and "#0  clear " in said
    assert rivals.place("fault") in said.rpartition("received signal")[2]


@pytest.mark.parametrize("shape, level", [("gates", "-O2"), ("flags", "-O0")])
def test_finds_a_deadlock_behind_branches(repro, tmp_path, shape, level):
    assert repro(make_deadlock(tmp_path, shape, 128, level))["failure"].startswith("a deadlock")
    status, said = play(repro.folder)
    assert status == 128 + signal.SIGABRT and "every thread waits for ever" in said


def test_a_background_job_still_dies_of_sigquit(repro, intake):
    repro(dump_core(intake, ["run echo"]))
    plan = repro.folder / "run.json"
    quitter = {"program": "/bin/sh", "arguments": ["sh", "-c", "kill -QUIT $$"]}
    plan.write_text(json.dumps(json.loads(plan.read_text()) | quitter))
    job = subprocess.run(["sh", "-c", 'ulimit -c 0; "$0" & wait $!', repro.folder / "run"])
    assert job.returncode == 128 + signal.SIGQUIT


def test_plays_a_plan_of_each_version(repro, intake):
    repro(dump_core(intake, ["run echo"]))
    shutil.copy(SAMPLES / "version-1.plan", repro.folder / "run.json")
    status, said = play(repro.folder, "--program", intake.program)
    assert status == 128 + signal.SIGFPE and said.startswith("[one][two][three]\n")
    (repro.folder / "run.json").write_text('{"version": 2}')
    assert play(repro.folder) == (125, "run: run.json has version 2, and this script reads 1\n")
