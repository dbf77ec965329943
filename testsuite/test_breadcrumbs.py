"""Histories that follow breadcrumbs, and lock fingerprints."""

import json
import subprocess
from random import Random

import pytest

from calibration.claims import read_claims, synthesize
from calibration.judge import judge
from calibration.recording import Run, recorder_beside
from crashes import Crash, make_crash
from recurring import FOLDER, HAS_LLVM, INPUTS, build, dump, explain, reaches_cause

STEPS = ["--steps", "100000"]
needs_llvm = pytest.mark.skipif(not HAS_LLVM, reason="RES was built without LLVM")


def overview(res, crash, *options):
    return json.loads(res("synth", crash.program, crash.core, "--json", *options).stdout)


def check_against_the_cpu(res_path, crash, text):
    """Returns the report, its claims and the real steps, if nothing that it claims is wrong."""
    folder = crash.program.parent
    (folder / "input").write_text(text)
    recording = Run(recorder_beside(res_path), folder, crash.program,
                    stdin=folder / "input").record_crash()
    threads = recording.threads()
    [real] = threads.values()
    report = synthesize(res_path, recording, folder / "suffix", *STEPS)
    claims = read_claims(res_path, folder / "suffix")
    verdict = judge(claims, threads)
    assert verdict.wrong == [] and verdict.wrong_values == []
    return report, claims, real


@needs_llvm
@pytest.mark.parametrize("name, level, text", [
    ("turnstile.c", "-O0", "cprrpc=pm" + "cprpp" * 8 + "="),
    ("turnstile.c", "-O2", "cprrpc=pm" + "cprpp" * 8 + "="),
    ("packets.c", "-O2", "A\1.R\1." + "D\3..." * 9 + "A\1."),
    ("editor.cc", "-O0", "abxuuu" + "adu" * 9 + "x"),
    ("opcodes.c", "-O2", "abcdebdcaf"),
    ("machine.c", "-O0", "a1bdza2c4bc1e"),
    ("machine.c", "-O2", "a1bdza2c4bc1e"),
], ids=lambda word: word[:11])
def test_the_whole_run_is_proven_and_true(res_path, tmp_path, name, level, text):
    crash = build(res_path, FOLDER / name, tmp_path, level)
    report, claims, real = check_against_the_cpu(res_path, crash, text)
    assert report["grades"]["proven"] == report["steps"]
    assert claims[-1].pc == real[-1].pc
    assert reaches_cause(crash, explain(res_path, crash))


@needs_llvm
def test_a_library_a_fork_and_signals(res, res_path, tmp_path):
    source, library = FOLDER / "library.c", tmp_path / "libgauge.so"
    res("cc", "-g", "-O2", "-fPIC", "-MD", "-c", source, "-o", tmp_path / "library.o")
    assert (tmp_path / "library.d").read_text().startswith(f"{tmp_path}/library.o:")
    res("cc", "-shared", tmp_path / "library.o", "-o", library)
    host = build(res_path, FOLDER / "host.c", tmp_path, "-O2", library)
    dump(host, "u=dz" + "udsu" * 30 + "=", "set follow-fork-mode child")
    assert reaches_cause(Crash(source, host.program, host.core), explain(res_path, host))


@needs_llvm
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_proof_goes_on_past_throws_jumps_and_coroutines(res_path, tmp_path, level):
    crash = build(res_path, FOLDER / "leaper.cc", tmp_path, level)
    report, claims, real = check_against_the_cpu(res_path, crash, "czajcatajjca")
    assert report["grades"]["proven"] == report["steps"] and claims[-1].pc == real[-1].pc
    assert reaches_cause(crash, explain(res_path, crash, "--from-start", "never"))


@needs_llvm
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_handler_is_not_taken_for_the_code_that_it_interrupted(res, res_path, tmp_path, level):
    crash = build(res_path, FOLDER / "interrupted.c", tmp_path, level)
    report, _, _ = check_against_the_cpu(res_path, crash, "absdcsgs")
    assert report["grades"]["guessed"] == 0
    trace = res("trace", tmp_path / "suffix", "--last=1000").stdout
    handlers = [line for line in trace.splitlines() if "a signal's handling" in line]
    assert [line.split()[1] for line in handlers] == ["proven"] * 3


@needs_llvm
@pytest.mark.parametrize("rounds, before, least, most", [
    (300, 0, 20, 60), (1000, 5000, 8000, 12000), (20000, 0, 10, 30)], ids=["short", "full", "all"])
def test_a_long_handler_only_shortens_the_ring(res, res_path, tmp_path, rounds, before, least,
                                               most):
    crash = build(res_path, FOLDER / "interrupted.c", tmp_path, "-O2", f"-DROUNDS={rounds}")
    dump(crash, "c" * before + "abcsabc", "handle SIGUSR1 nostop")
    [ring] = overview(res, crash, "--steps", "20")["breadcrumbs"]
    assert ring["state"] == ("whole" if rounds == 300 else "wrapped")
    assert least < ring["entries"] < most


@needs_llvm
def test_a_library_that_is_opened_or_has_a_ring_of_its_own(res, res_path, tmp_path):
    source, library = FOLDER / "library.c", tmp_path / "libgauge.so"
    res("cc", "-g", "-O1", "-fPIC", "-shared", source, "-o", library)
    opener = dump(build(res_path, FOLDER / "opener.c", tmp_path, "--branches", "none"), "uudz")
    assert overview(res, opener, "--steps", "20")["breadcrumbs"][0]["entries"] > 0
    host = build(res_path, FOLDER / "host.c", tmp_path, "-Wl,--exclude-libs,ALL", library)
    dump(host, "udz=", "set follow-fork-mode child")
    said = res("synth", host.program, host.core, "--steps", "20").stdout
    assert "host are followed, since it hides its ring" in said


@needs_llvm
def test_the_cause_lies_beyond_conditions_that_clang_merged(res_path, tmp_path):
    crash = dump(build(res_path, FOLDER / "shelves.c", tmp_path, "-O2"), "")
    assert reaches_cause(crash, explain(res_path, crash))


@needs_llvm
def test_the_ring_tells_which_suspect_ran_in_a_callback(res_path, tmp_path):
    crash = build(res_path, FOLDER / "callback.c", tmp_path, "-O0")
    check_against_the_cpu(res_path, crash, "dcb.Xcbadbca!")
    why = explain(res_path, crash, "--from-start", "never")
    assert (why["cause"]["line"], why["cause"]["grade"]) == (crash.line("cause"), "likely")
    assert crash.line("innocent") not in [link["line"] for link in why["chain"]]


@needs_llvm
def test_a_search_does_not_stop_at_a_guess_while_the_ring_goes_on(res_path, tmp_path):
    crash = dump(build(res_path, FOLDER / "greeter.c", tmp_path, "-O1"), "abk" + "abc" * 20 + "u")
    assert reaches_cause(crash, explain(res_path, crash, "--from-start", "never"))


@pytest.fixture(scope="module")
def turnstile(res_path, tmp_path_factory):
    return build(res_path, FOLDER / "turnstile.c", tmp_path_factory.mktemp("turnstile"), "-O1")


@needs_llvm
def test_gdb_steps_back_to_the_cause_and_reloads_it(turnstile, replay, tmp_path):
    gdb = replay(dump(turnstile, INPUTS["turnstile.c"](Random(0))), "-steps 100000")
    gdb(f"break {turnstile.place('cause')}")
    assert "Breakpoint 1, handle" in gdb("reverse-continue")
    assert "the cause is reached" in gdb(f"res-plan {tmp_path}/plan")
    assert not (tmp_path / "plan").exists()
    gdb(f"res-save {tmp_path}/suffix")
    loaded = json.loads(gdb(f"res-load -json {tmp_path}/suffix").splitlines()[-1])
    extended = json.loads(gdb("res-synth -json -steps 10").splitlines()[-1])
    assert extended["grades"] == loaded["grades"]


@needs_llvm
def test_a_ring_that_has_wrapped_just_ends(res, turnstile):
    report = overview(res, dump(turnstile, "cp" * 9000 + "m="), "--steps", "3000")
    [ring] = report["breadcrumbs"]
    assert ring["state"] == "wrapped" and report["grades"]["proven"] == 3000


@needs_llvm
@pytest.mark.parametrize("offset, most", [(0, 0), (16 + 4 * 600, 400)], ids=["guard", "middle"])
def test_what_has_been_overwritten_is_not_believed(res, turnstile, offset, most):
    scribble = f"set *(long *) ((char *) &res_ring + {offset}) = 0x4141414141414141"
    crash = dump(turnstile, "cp" * 75 + "m=", after=[scribble])
    [ring] = overview(res, crash, "--steps", "50")["breadcrumbs"]
    assert ring["state"] == "overwritten" and min(most, 1) <= ring["entries"] <= most
    assert "have been overwritten" in res("synth", crash.program, crash.core, "--steps=50").stdout


@needs_llvm
def test_the_results_of_system_calls(res_path, replay, tmp_path):
    crash = build(res_path, FOLDER / "packets.c", tmp_path, "--syscalls", "-O0")
    gdb = replay(dump(crash, "R\1.D\7.......D\3...A\1."))
    gdb(f"break {crash.place('small')}")
    assert ["size=3" in gdb("reverse-continue"), "size=7" in gdb("reverse-continue")] == [True] * 2


@pytest.mark.parametrize("arguments, way", [("", "left"), ("x", "right")])
def test_the_table_of_version_1(res, tmp_path, arguments, way):
    crash = make_crash(FOLDER / "version-1.s", ["-Wa,--defsym,VERSION=1"], tmp_path,
                       [f"run {arguments}"])
    report = overview(res, crash, "--steps", "8", "-o", tmp_path / "suffix")
    assert report["grades"]["proven"] == 8
    said = res("trace", tmp_path / "suffix").stdout
    assert ("$0x40000001" in said, "$0x40000002" in said) == (way == "left", way == "right")


def test_the_ring_of_version_2(res, tmp_path):
    crash = make_crash(FOLDER / "version-2.s", [], tmp_path)
    report = overview(res, crash, "--steps", "8", "-o", tmp_path / "suffix")
    [ring] = report["breadcrumbs"]
    assert (ring["state"], ring["entries"], report["grades"]["proven"]) == ("wrapped", 2, 8)
    said = res("trace", tmp_path / "suffix").stdout
    assert "$0x40000001" in said and said.count("a signal's handling") == 1


def test_a_table_of_another_version_is_ignored(res, tmp_path):
    crash = make_crash(FOLDER / "version-1.s", ["-Wa,--defsym,VERSION=99"], tmp_path)
    said = res("synth", crash.program, crash.core, "--steps", "8").stdout
    assert "of version 99, and this RES reads up to version 2" in said


def test_fingerprints_say_where_held_locks_were_taken(res_path, tmp_path):
    library = res_path.parent / "breadcrumbs" / "libres-locks.so"
    crash = make_crash(FOLDER / "stale_lock.c", ["-O2"], tmp_path,
                       [f"set environment LD_PRELOAD {library}", "run"])
    why = explain(res_path, crash, "--steps", "100")
    taken = {link["line"]: link for link in why["chain"] if link["what"].startswith("took ")}
    assert why["kind"] == "deadlock"
    assert taken.keys() == {crash.line("mutex"), crash.line("rwlock")}
    assert f"called from reprice ({crash.place('caller')})" in taken[crash.line("mutex")]["what"]
    assert not any(link["function"].startswith("pthread_") for link in why["chain"])
    assert subprocess.run(["sort"], input=b"", env={"LD_PRELOAD": library}).returncode == 0


def test_the_fingerprints_of_version_1(res_path, tmp_path):
    library = tmp_path / "locks.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, FOLDER / "version-1-locks.c"],
                   check=True)
    crash = make_crash(FOLDER / "stale_lock.c", ["-O2"], tmp_path,
                       [f"set environment LD_PRELOAD {library}", "run"])
    why = explain(res_path, crash, "--steps", "100")
    [taken] = [link for link in why["chain"] if link["line"] == crash.line("mutex")]
    assert f"called from reprice ({crash.place('caller')})" in taken["what"]
