"""The res command."""

import json
import subprocess

import pytest


def test_synth_then_trace(crash, res, tmp_path):
    shipping, file = crash("shipping"), tmp_path / "suffix"
    report = json.loads(res("synth", shipping.program, shipping.core, "-o", file, "--steps", "30",
                            "--json").stdout)
    assert (report["steps"], report["replayed"], report["stopped_by"]) == (30, True, "steps")

    steps = [json.loads(line) for line in res("trace", file, "--json").stdout.splitlines()]
    assert [step["position"] for step in steps] == list(range(1, 31))
    assert (steps[0]["kind"], steps[0]["grade"]) == ("instruction", "proven")
    assert "rsp" in steps[0]["registers"]["proven"]
    [last] = res("trace", file, "--last", "1").stdout.splitlines()
    assert shipping.place("crash") in last


def test_synth_names_the_call_that_aborted(crash, res):
    stock = crash("stock")
    failure, cause, history = res("synth", stock.program, stock.core).stdout.splitlines()
    assert failure.startswith(f"SIGABRT: main ({stock.place('check')}) failed the assertion")
    assert cause.startswith("Cause: ") and history.startswith("History: ")


def test_a_stripped_program(crash, res, tmp_path):
    shipping, stripped = crash("shipping"), tmp_path / "stripped"
    subprocess.run(["strip", "-o", stripped, shipping.program], check=True)
    assert "SIGSEGV: shipping+0x" in res("synth", stripped, shipping.core).stdout


def test_bad_files_get_one_line(crash, res, tmp_path):
    shipping = crash("shipping")
    for arguments, complaint in [
        (("synth", shipping.program, tmp_path / "absent"), "absent"),
        (("synth", shipping.program, shipping.source), "is not a core"),
        (("synth", shipping.core, shipping.program), "give the program first"),
        (("synth", crash("stock").program, shipping.core), "build ID"),
        (("synth", shipping.program, shipping.core, "-o", tmp_path / "no" / "file"), "no/file"),
        (("trace", shipping.source), "shipping.c"),
    ]:
        done = res(*arguments, status=1)
        [line] = done.stderr.splitlines()
        assert complaint in line and not done.stdout


@pytest.mark.parametrize("arguments", [
    "rewind", "synth", "synth a b c", "synth a b --timeout 0", "synth a b --steps -1",
    "synth a b --fast", "trace", "trace a --last x"])
def test_bad_usage(res, arguments):
    [line] = res(*arguments.split(), status=2).stderr.splitlines()
    assert line.endswith("--help")


def test_help(res):
    assert "res synth" in res("--help").stdout
    assert "--timeout" in res("synth", "--help").stdout


@pytest.mark.parametrize("last", ["reverse-next", "kill", "res-close"])
def test_a_batch_gdb_exits_cleanly(crash, res, last):
    shipping = crash("shipping")
    done = res("gdb", "-nx", "-batch", shipping.program, shipping.core, "-ex", "res-synth",
               "-ex", last)
    assert "History: " in done.stdout and "Python" not in done.stderr
