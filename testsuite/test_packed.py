"""Compressed cores, apport's reports and coredumpctl's give what the plain core gives."""

import base64
import bz2
import gzip
import lzma
import os
import subprocess
import zlib

import pytest


def through(*command):
    return lambda data: subprocess.check_output(command, input=data)


def apport_report(data):
    """Each line is base64 by itself, and the first has only gzip's header."""
    packer = zlib.compressobj(wbits=16 + zlib.MAX_WBITS)
    packed = packer.compress(data) + packer.flush()
    pieces = [packed[:10], *(packed[at:at + 1000] for at in range(10, len(packed), 1000))]
    return (b"ProblemType: Crash\nProcMaps:\n 00400000-00401000 r--p\nCoreDump: base64\n"
            + b"".join(b" " + base64.b64encode(piece) + b"\n" for piece in pieces)
            + b"Signal: 11\n")


PACKERS = {"zst": through("zstd"), "lz4": through("lz4"), "xz": lzma.compress, "gz": gzip.compress,
           "bz2": bz2.compress, "crash": apport_report}
VARIANTS = {"pzstd": through("pzstd", "-q"), "legacy lz4": through("lz4", "-lq"),
            "padded gzip": lambda data: gzip.compress(data) + bytes(512)}


@pytest.mark.parametrize("form", PACKERS)
def test_a_packed_core_gives_the_same_history(courier, res, res_path, tmp_path, form):
    packed, plain = tmp_path / f"core.{form}", courier.core.read_bytes()
    packed.write_bytes(PACKERS[form](plain))
    assert subprocess.check_output([res_path, "unpack", packed]) == plain
    traces = []
    for core in (courier.core, packed):
        assert courier.cause in res("synth", core, "--steps", "12", "-o", tmp_path / "s").stdout
        traces.append(res("trace", tmp_path / "s", "--json").stdout)
    assert traces[0] == traces[1]


@pytest.mark.parametrize("form", PACKERS)
def test_a_flipped_bit_is_never_read_as_memory(courier, res_path, tmp_path, form):
    plain = courier.core.read_bytes()
    packed = PACKERS[form](plain)
    for at in [*range(20, len(packed), len(packed) // 8), len(packed) - 20]:
        (tmp_path / "core").write_bytes(packed[:at] + bytes([packed[at] ^ 1]) + packed[at + 1:])
        done = subprocess.run([res_path, "unpack", tmp_path / "core"], capture_output=True)
        assert done.returncode == 1 or plain.startswith(done.stdout), at


@pytest.mark.parametrize("form", ["gz", "crash"])
def test_damage_near_the_end_is_no_truncation(courier, res_path, tmp_path, form):
    plain = courier.core.read_bytes()
    packed = PACKERS[form](plain)
    for at in range(len(packed) - 72, len(packed)):
        (tmp_path / "core").write_bytes(packed[:at] + bytes([packed[at] ^ 1]) + packed[at + 1:])
        done = subprocess.run([res_path, "unpack", tmp_path / "core"], capture_output=True)
        assert done.returncode == 1 or done.stdout == plain, at


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_rarer_packing(courier, res, tmp_path, variant):
    (tmp_path / "core").write_bytes(VARIANTS[variant](courier.core.read_bytes()))
    done = res("synth", tmp_path / "core", "--steps", "12")
    assert courier.cause in done.stdout and not done.stderr


def test_a_wide_window_is_not_taken_for_damage(courier, res, tmp_path):
    (tmp_path / "core").write_bytes(through("zstd", "--long=28")(courier.core.read_bytes()))
    assert "unpack it with zstd -d --long" in res("synth", tmp_path / "core", status=1).stderr


def test_gdb_opens_a_packed_core_and_its_suffix(courier, batch, tmp_path):
    packed, suffix = tmp_path / "core.zst", tmp_path / "suffix"
    packed.write_bytes(PACKERS["zst"](courier.core.read_bytes()))
    said = batch([packed], "res-synth", f"res-save {suffix}", "res-close", "backtrace")
    assert courier.cause in said and said.splitlines()[-1].startswith("#0  main (")
    assert "find_rate (zone=7)" in batch([], f"res-load {suffix}", "res-goto cause", "frame")


def test_a_pid_is_asked_of_coredumpctl(courier, res, tmp_path, monkeypatch):
    mock = tmp_path / "coredumpctl"
    mock.write_text(f'#!/bin/sh\n[ "$*" = "dump 4242" ] && exec cat {courier.core}\n'
                    'echo No match found. >&2; exit 1\n')
    mock.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert courier.cause in res("synth", "4242", "-o", tmp_path / "suffix").stdout
    assert "find_rate" in res("why", tmp_path / "suffix").stdout
    assert "(No match found.); see coredumpctl list" in res("synth", "7", status=1).stderr
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    assert "no coredumpctl to ask" in res("synth", "4242", status=1).stderr


@pytest.mark.parametrize("content, complaint", [
    (gzip.compress(b"notes"), "does not unpack to an x86-64 core"),
    (b"ProblemType: Crash\nSignal: 11\n", "is a crash report without a core"),
], ids=["text", "report"])
def test_a_packed_file_without_a_core(res, tmp_path, content, complaint):
    (tmp_path / "file").write_bytes(content)
    assert complaint in res("synth", tmp_path / "file", status=1).stderr
