"""Cores with parts missing, and files that cannot be written whole."""

import gzip
import json
import os
import re
import resource
import struct
import subprocess
from itertools import takewhile

import pytest

from calibration.recording import REGISTERS, Run, recorder_beside
from crashes import PROGRAMS, make_crash

FSYNC = 74  # A gdb without XML knows no names of system calls.
SET_FILTER = ("python open(f'/proc/{gdb.selected_inferior().pid}/coredump_filter', 'w', 1)"
              ".write('%d\\n')")


@pytest.fixture(scope="module")
def recorded(res_path, tmp_path_factory):
    """As the kernel's, its core has the notes first and the stack last."""
    folder = tmp_path_factory.mktemp("recorded")
    subprocess.run(["gcc", "-g", "-o", folder / "shipping", PROGRAMS / "shipping.c"], check=True)
    return Run(recorder_beside(res_path), folder, folder / "shipping").record_crash()


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_cut_core_gives_less_and_nothing_false(recorded, res, tmp_path, share):
    whole, cut = recorded.core.read_bytes(), tmp_path / "core"
    cut.write_bytes(whole[:int(len(whole) * share)])
    done = res("synth", cut, "--steps", "100", "-o", tmp_path / "suffix")
    assert f" {len(whole) - cut.stat().st_size} bytes of memory are missing" in done.stderr
    steps = [json.loads(row) for row in res("trace", tmp_path / "suffix", "--json").stdout
             .splitlines()]
    [truth] = recorded.threads().values()
    proven = list(takewhile(lambda step: step["grade"] == "proven", steps))
    assert proven
    for step, real in zip(proven, truth):
        assert int(step["pc"], 16) == real.pc
        for name, value in step["registers"]["proven"].items():
            assert int(value, 16) == real.registers[REGISTERS.index(name)]


def test_gdb_shows_no_value_for_what_was_cut(recorded, batch, tmp_path):
    whole = recorded.core.read_bytes()
    (tmp_path / "core").write_bytes(whole[:len(whole) // 2])
    said = batch([recorded.program, tmp_path / "core"], "res-synth", "print kilos",
                 "print parcel.kilos")
    assert re.search(r"History: .*Cannot access memory.*\$1 = 3\n$", said, re.DOTALL)


def test_a_cut_compressed_core(recorded, res, tmp_path):
    packed = gzip.compress(recorded.core.read_bytes())
    (tmp_path / "core.gz").write_bytes(packed[:len(packed) * 3 // 4])
    done = res("synth", tmp_path / "core.gz")
    assert "bytes of memory are missing" in done.stderr and "History: " in done.stdout


@pytest.mark.parametrize("kept, warning", [
    (0x10, "without its stacks and heap"), (0x03, "shows no build ID for")])
def test_a_filtered_core(res, tmp_path, kept, warning):
    crash = make_crash(PROGRAMS / "shipping.c", (), tmp_path, ("run", SET_FILTER % kept))
    done = res("synth", crash.program, crash.core)
    assert warning in done.stderr and f"price ({crash.place('crash')})" in done.stdout


def test_shared_memory_that_was_filtered_out(res, tmp_path):
    crash = make_crash(PROGRAMS / "shared_page.c", (), tmp_path, ("run", SET_FILTER % 0x31))
    assert "without 8192 bytes of shared memory" in res("synth", crash.core).stderr


def test_a_full_disk_leaves_the_old_file(recorded, res_path, tmp_path):
    suffix = tmp_path / "suffix"
    suffix.write_text("old")
    done = subprocess.run([res_path, "synth", recorded.core, "-o", suffix], capture_output=True,
                          text=True,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert done.returncode == 1 and f"cannot write {suffix}: File too large" in done.stderr
    assert suffix.read_text() == "old" and list(tmp_path.iterdir()) == [suffix]


def test_a_kill_while_saving_leaves_the_old_file(recorded, res_path, tmp_path):
    suffix = tmp_path / "suffix"
    suffix.write_text("old")
    said = subprocess.check_output(
        ["gdb", "-nx", "-batch", "-readnever", "-ex", f"catch syscall {FSYNC}", "-ex", "run",
         "-ex", "kill", "--args", res_path, "synth", recorded.core, "-o", suffix], text=True)
    assert "(call to syscall " in said and suffix.read_text() == "old"


def test_no_input_or_special_file_is_replaced(courier, res, tmp_path):
    packed, link, fifo = tmp_path / "core.gz", tmp_path / "link", tmp_path / "fifo"
    packed.write_bytes(gzip.compress(courier.core.read_bytes()))
    link.symlink_to(packed)
    os.mkfifo(fifo)
    for path in (packed, link, fifo, courier.core, courier.program, courier.library):
        before = path.lstat().st_ino
        assert "save under another name" in res("synth", packed, "-o", path, status=1).stderr
        assert path.lstat().st_ino == before


def test_history_crosses_memory_that_gcore_hides(res, tmp_path):
    crash = make_crash(PROGRAMS / "vault.c", ("-O1",), tmp_path)
    cause = res("synth", crash.core, "--steps", "40").stdout.splitlines()[1]
    assert cause.startswith(f"Cause:   spread ({crash.place('cause')})") and "[proven" in cause


@pytest.mark.parametrize("name, xcr0, grade, warns", [
    ("veiled", 0xe7, "guessed", True), ("veiled", 0x07, "guessed", False),
    ("vault", 0xe7, "proven", False)])
def test_a_guess_says_that_avx512_registers_are_lost(res, tmp_path, name, xcr0, grade, warns):
    xstate_note, xcr0_offset, compaction_offset = struct.pack("<I8s", 0x202, b"LINUX"), 464, 520
    crash = make_crash(PROGRAMS / f"{name}.c", ("-O1",), tmp_path)
    core = bytearray(crash.core.read_bytes())
    area = core.rindex(xstate_note) + len(xstate_note)
    struct.pack_into("<Q", core, area + xcr0_offset, xcr0)
    struct.pack_into("<Q", core, area + compaction_offset, 1 << 63)
    crash.core.write_bytes(core)
    said = res("synth", crash.core, "--steps", "40").stdout
    assert f"[{grade}" in said.splitlines()[1]
    assert ("AVX-512 registers are unusable" in said) == warns
