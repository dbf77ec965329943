"""Whole-life history: a short run, emulated from its first instruction."""

import functools
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from calibration.claims import read_claims, synthesize
from calibration.judge import judge
from calibration.recording import Run, recorder_beside
from crashes import PROGRAMS, Crash, make_crash
from debugger import position

ORDER = "4711 crates\n"
# Long enough that load cannot make a run give up.
PATIENT = ("--from-start=auto", "--timeout=40")
# After a run that cannot match, the search ends as soon as it has a cause.
BARE = "--from-start=auto"


@pytest.fixture(scope="session")
def errand(tmp_path_factory):
    @functools.cache
    def make(*flags, arguments=""):
        folder = tmp_path_factory.mktemp("errand")
        (folder / "order").write_text(ORDER)
        commands = ["handle SIGUSR1 nostop", f"run order {arguments} </dev/null"]
        crash = make_crash(PROGRAMS / "errand.c", flags, folder, commands)
        (folder / "receipt").unlink()
        return crash
    return make


@pytest.fixture
def moved(errand, tmp_path):
    """The core, away from its input, and after the folder that it ran in has gone."""
    def make():
        folder = tmp_path / "gone by now"
        folder.mkdir()
        (folder / "order").write_text(ORDER)
        crash = make_crash(PROGRAMS / "errand.c", [], folder,
                           ["handle SIGUSR1 nostop", "run order </dev/null"])
        for path in crash.program, crash.core:
            shutil.move(path, tmp_path)
        shutil.rmtree(folder)
        return Crash(crash.source, tmp_path / crash.program.name, tmp_path / "core")
    return make


def synth(res, crash, *options):
    return json.loads(res("synth", crash.program, crash.core, "--json", *options).stdout)


@pytest.fixture
def life(start_gdb):
    def start(crash):
        gdb = start_gdb(crash.program, crash.core)
        assert "reached by emulation" in gdb("res-synth -from-start auto -timeout 40")
        return gdb
    return start


@pytest.mark.parametrize("name, flags, arguments", [
    ("errand.c", ["-O2", "-DROUNDS=9"], ["order"]),
    ("errand.c", ["-O0", "-DROUNDS=9", "-static"], ["order"]),
    ("passages/siglongjmp.c", ["-O2"], []),
    ("passages/reraise.c", ["-O0"], []),
    ("passages/in_handler.c", ["-O2"], []),
    ("passages/smashed.c", ["-O2", "-fstack-protector-strong"], []),
    ("passages/wild.c", ["-O2"], []),
    ("passages/caught.cc", ["-O2", "-Wl,-z,now"], []),
])
def test_every_step_and_value_is_what_the_cpu_did(res_path, tmp_path, name, flags, arguments):
    source, program = PROGRAMS / name, tmp_path / "program"
    compiler = "g++" if source.suffix == ".cc" else "gcc"
    subprocess.run([compiler, "-g", *flags, "-o", program, source], check=True)
    (tmp_path / "order").write_text(ORDER)
    recording = Run(recorder_beside(res_path), tmp_path, program, arguments).record_crash()
    (tmp_path / "receipt").unlink(missing_ok=True)
    report = synthesize(res_path, recording, tmp_path / "suffix", *PATIENT)
    assert (report["stopped_by"], report["replayed"]) == ("start", True), report
    [real] = recording.threads().values()
    verdict = judge(read_claims(res_path, tmp_path / "suffix", len(real)), recording.threads())
    assert verdict.false_claims("proven") + verdict.false_claims("likely") == []
    assert len(verdict.right) > 0.9 * len(real)


def test_the_cause_may_lie_anywhere(errand, life):
    crash = errand("-DROUNDS=20000")
    gdb = life(crash)
    cause = gdb.rows("res-why -json")[0]["cause"]
    assert (cause["line"], cause["grade"]) == (crash.line("cause"), "likely")
    assert cause["position"] > 1_000_000
    gdb("watch -l order.address")
    assert position(gdb("reverse-continue")) == cause["position"]
    assert gdb.functions() == ["read_order", "main"]
    assert gdb.value("order.quantity") == "4711"
    assert gdb.value("seed") == "0"
    gdb("delete")
    assert "the process began here" in gdb("reverse-continue")
    assert position(gdb("continue")) == 0


def test_a_saved_life_answers_alike(errand, res, life, start_gdb, tmp_path):
    crash = errand("-DROUNDS=20000")
    questions = ["res-why", "res-goto 1000000", "output buckets", "res-last order.quantity", "bt"]
    gdb = life(crash)
    gdb(f"res-save {tmp_path}/suffix")
    again = start_gdb(crash.program, crash.core)
    again(f"res-load {tmp_path}/suffix")
    assert list(map(again, questions)) == list(map(gdb, questions))


def test_calls_stay_paired_across_a_signal_and_a_longjmp(errand, life):
    crash = errand()
    gdb = life(crash)
    gdb("break nudge")
    gdb("reverse-continue")
    assert gdb.functions()[0] == "nudge" and gdb.functions()[-1] == "main"
    rows = gdb.rows("res-rwset -json -call 0")
    assert any("order.quantity" in json.dumps(row) for row in rows)


def test_a_seed_is_recovered_and_a_lost_clock_is_unknown(errand, life):
    crash = errand("-DUSES_CLOCK")
    gdb = life(crash)
    seed = gdb.value("seed")
    gdb(f"break {crash.place('clock')}")
    gdb("reverse-continue")
    assert gdb.value("seed") == seed
    for name in "now.tv_nsec", "through_x87", "through_pipe":
        assert not gdb.value(name).isdigit()


def test_steps_that_a_lost_clock_decides_are_not_shown(errand, res):
    report = synth(res, errand("-DLATE", "-DFOLLOWS_CLOCK"), BARE)
    assert "depends on a clock" in report["emulation"]["failure"]


def test_one_changed_byte_of_the_input_refutes_a_run(errand, res, tmp_path):
    (tmp_path / "order").write_text(ORDER.replace("crates", "crated"))
    report = synth(res, errand("-DLATE"), "--inputs", tmp_path, BARE)
    assert "an input may have changed" in report["emulation"]["failure"]


@pytest.mark.parametrize("is_stripped", [False, True])
def test_a_static_program_may_have_crashed_on_another_processor(res, tmp_path, is_stripped):
    (tmp_path / "order").write_text(ORDER)
    # This is the APIC id in glibc's copy of cpuid's first leaf.
    renumber = "set var *((char *)&_dl_x86_cpu_features + 27) = 119"
    crash = make_crash(PROGRAMS / "errand.c", ["-static"], tmp_path,
                       ["handle SIGUSR1 nostop", "run order </dev/null", renumber])
    (tmp_path / "receipt").unlink()
    if is_stripped:
        subprocess.run(["strip", crash.program], check=True)
    assert synth(res, crash, *PATIENT)["emulation"]["failure"] is None


def test_it_lists_what_it_read_and_writes_nothing(errand, res):
    crash = errand()
    before = sorted(crash.core.parent.iterdir())
    emulation = synth(res, crash, *PATIENT)["emulation"]
    assert str(crash.core.parent / "order") in emulation["files"]
    assert (emulation["missing"], emulation["failure"]) == ([], None)
    assert sorted(crash.core.parent.iterdir()) == before


def test_its_output_may_go_to_a_removed_file_and_its_input_go_unread(errand, res):
    crash = errand("-DKEEPS_STATUS", arguments="$(echo earlier >log) >>log")
    (crash.core.parent / "stdin").write_text("never read\n")
    emulation = synth(res, crash, *PATIENT)["emulation"]
    assert emulation["failure"] is None
    assert str(crash.core.parent / "stdin") not in emulation["files"]


def test_the_loaders_cache_may_have_grown(errand, res, tmp_path):
    # These are large enough to be aligned, so that none shows where the cache ended.
    libraries = [str(tmp_path / f"large{number}.so") for number in range(6)]
    subprocess.run(["gcc", "-shared", "-o", libraries[0], "-xc", "-"],
                   input=b"char room[4 << 20];", check=True)
    for library in libraries[1:]:
        shutil.copy(libraries[0], library)
    crash = errand("-Wl,--no-as-needed", "-lstdc++", *libraries)
    for name in "lib", "lib64", "usr":
        (tmp_path / name).symlink_to(f"/{name}")
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/ld.so.cache").write_bytes(Path("/etc/ld.so.cache").read_bytes() + bytes(8192))
    report = synth(res, crash, "--sysroot", tmp_path, *PATIENT)
    assert report["emulation"]["failure"] is None


def test_the_input_and_the_folder_come_from_the_core(moved, res):
    report = synth(res, moved(), *PATIENT)
    assert (report["stopped_by"], report["emulation"]["missing"]) == ("start", ["order"])


def test_another_input_is_not_taken_for_the_real_one(errand, res, start_gdb, tmp_path):
    crash = errand("-DLATE")
    inputs = tmp_path / "other inputs"
    inputs.mkdir()
    (inputs / "order").write_text("5 crates\n")
    report = synth(res, crash, "--inputs", inputs, BARE)
    assert report["stopped_by"] != "start"
    assert "exited with status" in report["emulation"]["failure"]
    gdb = start_gdb(crash.program, crash.core)
    again = f'res-synth -from-start auto -inputs "{inputs}"'
    assert "Start:   out of reach" in gdb(again)
    (inputs / "order").write_text(ORDER)
    assert "reached by emulation" in gdb(f"{again} -timeout 40")


@pytest.mark.parametrize("how", ["thread", "fork"])
def test_a_run_that_was_not_alone_is_left_to_the_search(errand, res, how):
    report = synth(res, errand("-DLATE", arguments=how), BARE)
    assert report["stopped_by"] != "start" and report["replayed"]


def test_it_is_tried_unasked_and_can_be_turned_off(errand, res, monkeypatch):
    crash = errand("-DLATE")
    assert "emulation" not in synth(res, crash)
    monkeypatch.delenv("RES_FROM_START")
    assert "emulation" in synth(res, crash)
    assert "emulation" not in synth(res, crash, "--from-start=never")
    for option, status, words in [("--from-start=often", 2, "auto or never"),
                                  ("--inputs=/nowhere", 1, "/nowhere is not a folder")]:
        assert words in res("synth", crash.program, crash.core, option, status=status).stderr
