"""The cause is found, and gdb goes there, however the program was built."""

import json
import subprocess

import pytest

from crashes import PROGRAMS, Crash, dump_core, make_crash


def crash_from(folder, name, command):
    crash = Crash(PROGRAMS / name, folder / "program", folder / "core")
    subprocess.run([*command.split(), "-g", "-o", crash.program, crash.source], check=True)
    return dump_core(crash)


@pytest.mark.parametrize("name, command", [
    ("shipping.c", "gcc -no-pie"), ("shipping.c", "gcc -static"), ("shipping.c", "gcc -static-pie"),
    ("shipping.c", "musl-gcc"), ("shipping.c", "musl-gcc -static"), ("shipping.c", "clang"),
    ("zones.rs", "rustc")])
def test_a_null_pointer(batch, tmp_path, name, command):
    crash = crash_from(tmp_path, name, command)
    said = batch([crash.program, crash.core], "res-synth", "res-goto cause", "backtrace")
    [cause] = [line for line in said.splitlines() if line.startswith("Cause: ")]
    assert crash.place("cause") in cause and "guessed" not in cause
    assert "main (" in said.splitlines()[-1]


@pytest.mark.parametrize("command", ["musl-gcc", "musl-gcc -static"])
def test_an_abort_is_unwound_without_call_frame_information(res, tmp_path, command):
    crash = crash_from(tmp_path, "stock.c", command)
    failure, cause, _ = res("synth", crash.core).stdout.splitlines()
    assert f"main ({crash.place('check')}) failed the assertion `stock >= 0`" in failure
    assert crash.place("cause") in cause
    assert "`stock >= 0`" in res("synth", crash.core, "--from-start", "auto").stdout


@pytest.mark.parametrize("compiler", ["gcc -gz", "clang -fno-unwind-tables"])
def test_frames_are_described_only_in_the_debug_information(res, tmp_path, compiler):
    crash = crash_from(tmp_path, "scratchpad.c", f"{compiler} -fno-asynchronous-unwind-tables")
    assert f"Cause:   main ({crash.place('cause')})" in res("synth", crash.core).stdout


@pytest.mark.parametrize("compiler, steps", [("gcc", "9"), ("musl-gcc", "300")])
def test_a_stripped_static_program_still_has_its_message(res, tmp_path, compiler, steps):
    crash = crash_from(tmp_path, "stock.c", f"{compiler} -static -s")
    assert "failed the assertion `stock >= 0`" in res("synth", crash.core, "--steps", steps).stdout


def test_a_panic_is_placed_in_the_users_code(res, tmp_path):
    crash = crash_from(tmp_path, "zones.rs", "rustc -C panic=abort --cfg checked")
    assert f"zones::main ({crash.place('panic')})" in res("synth", crash.core).stdout


def test_generated_code(res, tmp_path):
    crash = make_crash(PROGRAMS / "generated.c", (), tmp_path)
    assert ") computed 0x" in res("synth", crash.core, "-o", tmp_path / "suffix").stdout
    steps = map(json.loads, res("trace", tmp_path / "suffix", "--json").stdout.splitlines())
    assert [6, 3, 0] == [offset for step in steps if (offset := int(step["pc"], 16) % 4096) < 7]
