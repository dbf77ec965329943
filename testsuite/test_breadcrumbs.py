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


def overview(res, crash, *options):
    return json.loads(res("synth", crash.program, crash.core, "--json", *options).stdout)


@pytest.mark.skipif(not HAS_LLVM, reason="RES was built without LLVM")
@pytest.mark.parametrize("name, level, text", [
    ("turnstile.c", "-O0", "cprrpc=pm" + "cprpp" * 8 + "="),
    ("turnstile.c", "-O2", "cprrpc=pm" + "cprpp" * 8 + "="),
    ("packets.c", "-O2", "A\1.R\1." + "D\3..." * 9 + "A\1."),
    ("editor.cc", "-O0", "abxuuu" + "adu" * 9 + "x"),
], ids=lambda word: word[:11])
def test_the_whole_run_is_proven_and_true(res_path, tmp_path, name, level, text):
    crash = build(res_path, FOLDER / name, tmp_path, level)
    (tmp_path / "input").write_text(text)
    recording = Run(recorder_beside(res_path), tmp_path, crash.program,
                    stdin=tmp_path / "input").record_crash()
    threads = recording.threads()
    [real] = threads.values()
    report = synthesize(res_path, recording, tmp_path / "suffix", *STEPS)
    claims = read_claims(res_path, tmp_path / "suffix")
    verdict = judge(claims, threads)
    assert verdict.wrong == [] and verdict.wrong_values == []
    assert report["grades"]["proven"] == report["steps"]
    assert claims[-1].pc == real[-1].pc
    assert reaches_cause(crash, explain(res_path, crash))


@pytest.mark.skipif(not HAS_LLVM, reason="RES was built without LLVM")
def test_a_library_a_fork_and_signals(res, res_path, tmp_path):
    source, library = FOLDER / "library.c", tmp_path / "libgauge.so"
    res("cc", "-g", "-O2", "-fPIC", "-MD", "-c", source, "-o", tmp_path / "library.o")
    assert (tmp_path / "library.d").read_text().startswith(f"{tmp_path}/library.o:")
    res("cc", "-shared", tmp_path / "library.o", "-o", library)
    host = build(res_path, FOLDER / "host.c", tmp_path, "-O2", library)
    dump(host, "u=dz" + "udsu" * 30 + "=", "set follow-fork-mode child")
    assert reaches_cause(Crash(source, host.program, host.core), explain(res_path, host))


@pytest.fixture(scope="module")
def turnstile(res_path, tmp_path_factory):
    return build(res_path, FOLDER / "turnstile.c", tmp_path_factory.mktemp("turnstile"), "-O1")


@pytest.mark.skipif(not HAS_LLVM, reason="RES was built without LLVM")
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


@pytest.mark.skipif(not HAS_LLVM, reason="RES was built without LLVM")
def test_a_ring_that_has_wrapped_just_ends(res, turnstile):
    report = overview(res, dump(turnstile, "cp" * 9000 + "m="), "--steps", "3000")
    [ring] = report["breadcrumbs"]
    assert ring["state"] == "wrapped" and report["grades"]["proven"] == 3000


@pytest.mark.skipif(not HAS_LLVM, reason="RES was built without LLVM")
@pytest.mark.parametrize("offset, most", [(0, 0), (16 + 4 * 600, 400)], ids=["guard", "middle"])
def test_what_has_been_overwritten_is_not_believed(res, turnstile, offset, most):
    scribble = f"set *(long *) ((char *) &res_ring + {offset}) = 0x4141414141414141"
    crash = dump(turnstile, "cp" * 75 + "m=", after=[scribble])
    [ring] = overview(res, crash, "--steps", "50")["breadcrumbs"]
    assert ring["state"] == "overwritten" and min(most, 1) <= ring["entries"] <= most
    assert "have been overwritten" in res("synth", crash.program, crash.core, "--steps=50").stdout


@pytest.mark.skipif(not HAS_LLVM, reason="RES was built without LLVM")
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


def test_a_table_of_another_version_is_ignored(res, tmp_path):
    crash = make_crash(FOLDER / "version-1.s", ["-Wa,--defsym,VERSION=99"], tmp_path)
    said = res("synth", crash.program, crash.core, "--steps", "8").stdout
    assert "of version 99, and this RES reads version 1" in said


def test_fingerprints_say_where_held_locks_were_taken(res_path, tmp_path):
    library = res_path.parent / "breadcrumbs" / "libres-locks.so"
    crash = make_crash(FOLDER / "stale_lock.c", ["-O2"], tmp_path,
                       [f"set environment LD_PRELOAD {library}", "run"])
    why = explain(res_path, crash, "--steps", "100")
    taken = {link["line"]: link for link in why["chain"] if link["what"].startswith("took ")}
    assert why["kind"] == "deadlock"
    assert taken.keys() == {crash.line("mutex"), crash.line("rwlock")}
    assert f"called from reprice ({crash.place('caller')})" in taken[crash.line("mutex")]["what"]
    assert subprocess.run(["sort"], input=b"", env={"LD_PRELOAD": library}).returncode == 0
