"""res repro on the ways in which programs take their input."""

import json
import shutil
import signal
import subprocess
from random import Random

import pytest

from crashes import PROGRAMS, Crash, dump_core
from playbacks import play
from recurring import HAS_LLVM, build, dump


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    program = tmp_path_factory.mktemp("desk") / "desk"
    subprocess.run(["gcc", "-O2", "-s", "-pthread", "-o", program, PROGRAMS / "desk.c", "-lm"],
                   check=True)
    return program


@pytest.fixture
def reproduce(res, desk, tmp_path):
    """Crashes the program among `files`, removes those, and returns the report of a playback."""
    def run(*commands, files):
        for name, text in files.items():
            (tmp_path / "gone" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "gone" / name).write_text(text)
        crash = dump_core(Crash(PROGRAMS / "desk.c", desk, tmp_path / "core"), commands)
        shutil.rmtree(tmp_path / "gone", ignore_errors=True)
        report = res("repro", desk, crash.core, "-o", run.folder, "--timeout", "200", "--json")
        assert play(run.folder)[0] == 128 + signal.SIGABRT
        return json.loads(report.stdout)
    run.folder = tmp_path / "repro"
    return run


@pytest.mark.parametrize("way, text", [
    ("commands", "login administrator\nelevate\npurge\n"),
    ("numbers", "2038-c0ffee 273.155\n"),
    ("blocks", "Add.Bdd.Cdd.Ddd.Edd.Fdd.Gdd."),
    ("lines", "\n" * 3000),
], ids=lambda word: word[:8].strip())
def test_makes_up_what_the_core_lacks(reproduce, way, text):
    [made] = reproduce(f"run {way} < gone/text", files={"text": text})["inputs"]
    assert made["source"] == "search"


def test_mends_a_variable_that_was_split_and_unset(reproduce):
    reproduce("set environment DESK=size:1,size:2", "run split", files={})
    plan = json.loads((reproduce.folder / "run.json").read_text())
    assert "DESK=size:1,size:2" in plan["environment"]


def test_brings_the_file_of_an_option_inside(reproduce, tmp_path):
    reproduce(f"run option -f{tmp_path}/gone/limits", files={"limits": "limit 0\n"})
    assert (reproduce.folder / "limits").read_text() == "limit 0\n"


def test_brings_a_file_of_the_home_folder_inside(reproduce, tmp_path):
    reproduce(f"set environment HOME={tmp_path}/gone", "run home", files={".deskrc": "limit 0\n"})
    assert (reproduce.folder / ".deskrc").read_text() == "limit 0\n"


def test_lists_a_folder_as_the_core_has_it(reproduce):
    reproduce("run folder gone/spool", files={"spool/7.job": "limit 0\n", "spool/notes": ""})
    assert (reproduce.folder / "gone" / "spool" / "7.job").read_text() == "limit 0\n"


def test_gives_it_a_pipe_if_a_file_will_not_do(reproduce):
    assert reproduce("""set exec-wrapper bash -c 'exec "$0" "$@" < <(echo go)'""", "run await",
                     files={})["pipe"]


def test_puts_back_what_the_program_has_moved(reproduce):
    reproduce("run rename gone/job", files={"job": "limit 0\n"})
    assert (reproduce.folder / "done" / "job").exists()
    assert play(reproduce.folder)[0] == 128 + signal.SIGABRT


def test_threads_wait_for_descriptors(reproduce):
    assert reproduce("run talk", files={})["stints"] > 6
    assert "left the schedule" not in play(reproduce.folder)[1]


def test_threads_signal_each_other(reproduce):
    assert reproduce("handle SIGUSR1 SIGUSR2 nostop", "run interrupt", files={})["stints"] > 4
    assert "left the schedule" not in play(reproduce.folder)[1]


def test_a_timer_rings_during_sleeps(reproduce):
    assert reproduce("run wake", files={})["stints"] == 0


def test_a_pipe_breaks_without_its_reader(reproduce):
    assert reproduce("handle SIGPIPE nostop", "run pipe", files={})["inputs"] == []


def test_runs_rare_instructions(reproduce):
    assert reproduce("run maths", files={})["inputs"] == []


@pytest.mark.skipif(not HAS_LLVM, reason="RES was built without LLVM")
def test_follows_breadcrumbs(res, res_path, tmp_path):
    turns, end = "".join(Random(1).choices("LR", k=48)), 0
    for turn in turns:
        end = end * 6364136223846793005 + 1 if turn == "L" else end * 2862933555777941757 + 3
    crash = build(res_path, PROGRAMS / "maze.c", tmp_path, "-O1", f"-DEXIT={end % 2**64}u")
    res("repro", crash.program, dump(crash, turns).core, "-o", tmp_path / "out", "--timeout", "200")
    found = (tmp_path / "out" / "stdin").read_bytes()
    assert [byte == ord("L") for byte in found] == [turn == "L" for turn in turns]
