"""Past a limit of docs/cores.md, the refusal is quick and needs little memory."""

import gzip
import json
import resource
import struct
import subprocess

import pytest

from crashes import PROGRAMS, make_crash

PT_LOAD, PT_NOTE, ET_DYN, ET_CORE, NT_PRSTATUS, NT_FILE = 1, 4, 3, 4, 1, 0x46494c45
HEADER_SIZE, SEGMENT_SIZE, PAGE, READ_EXECUTE = 64, 56, 4096, 5
MOST_CPU_SECONDS, MOST_BYTES = 5, 256 << 20


def header(kind, segments, section_offset=0):
    return struct.pack("<4s3B9x2HI3QI6H", b"\x7fELF", 2, 1, 1, kind, 62, 1, 0, HEADER_SIZE,
                       section_offset, 0, HEADER_SIZE, SEGMENT_SIZE, segments, 64, 0, 0)


def segment(kind, offset, size, address=0):
    return struct.pack("<2I6Q", kind, READ_EXECUTE, offset, address, 0, size, size, 1)


def note(kind, content):
    return (struct.pack("<3I8s", 5, len(content), kind, b"CORE")
            + content + bytes(-len(content) % 4))


THREAD = note(NT_PRSTATUS, bytes(336))


def core_of(notes, addresses=(), page=b""):
    """The same page is mapped at each address."""
    start = HEADER_SIZE + SEGMENT_SIZE * (1 + len(addresses))
    return b"".join([header(ET_CORE, 1 + len(addresses)), segment(PT_NOTE, start, len(notes)),
                     *(segment(PT_LOAD, start + len(notes), PAGE, at) for at in addresses),
                     notes, page.ljust(PAGE, b"\0")])


def with_threads(count):
    return core_of(THREAD * count)


def with_mappings(count):
    return header(ET_CORE, 0xffff, HEADER_SIZE) + struct.pack("<44xI16x", count + 1)


def with_libraries(count):
    addresses = range(PAGE, PAGE * (count + 1), PAGE)
    files = b"".join([struct.pack("<2Q", count, PAGE),
                      *(struct.pack("<3Q", at, at + PAGE, 0) for at in addresses),
                      b"/absent/library.so\0" * count])
    return core_of(THREAD + note(NT_FILE, files), addresses,
                   header(ET_DYN, 1) + segment(PT_LOAD, 0, PAGE))


def with_gibibytes(count):
    return gzip.compress(header(ET_CORE, 1) + segment(PT_LOAD, 0, count << 30))


def confine():
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))


@pytest.mark.parametrize("make, limit, refusal", [
    (with_threads, 65536, "more than 65536 threads"),
    (with_mappings, 1048576, "more than 1048576 mappings"),
    (with_libraries, 16384, "more than 16384 libraries"),
    (with_gibibytes, 256, "would unpack to 257 GiB, and the limit is 256")])
def test_a_core_past_a_limit(res_path, tmp_path, make, limit, refusal):
    def complaint(count, preparation=None):
        (tmp_path / "core").write_bytes(make(count))
        done = subprocess.run([res_path, "synth", tmp_path / "core"], capture_output=True,
                              text=True, preexec_fn=preparation)
        assert done.returncode == 1
        return done.stderr

    assert refusal in complaint(limit + 1, confine)
    assert "limit is" not in (said := complaint(limit)) and "the limit" not in said


def test_a_large_heap_does_not_hide_the_stack_from_emulation(res, tmp_path):
    crash = make_crash(PROGRAMS.parent / "bench/large.c",
                       ("-DGIB=0.3", "-DTHREADS=0", "-DFRAMES=0"), tmp_path)
    report = json.loads(res("synth", crash.core, "--from-start", "auto", "--json").stdout)
    crash.core.unlink()
    assert report["stopped_by"] == "start"


def test_the_deepest_expression_and_one_past_it(crash, replay, tmp_path):
    gdb, script = replay(crash("shipping")), tmp_path / "script"
    for depth, answer in [(8180, "3  [proven]"), (200000, "which is the limit")]:
        script.write_text(f"res-print {'~' * depth}parcel.kilos")
        assert answer in gdb(f"source {script}")


def test_a_packet_past_the_limit_leaves_gdb_on_the_core(crash, replay, tmp_path):
    gdb = replay(crash("shipping"))
    gdb("break find_zone")
    (tmp_path / "script").write_text("maintenance packet " + "q" * 70000)
    assert "longer than 65536 bytes, which is the limit" in gdb(f"source {tmp_path}/script")
    assert gdb.target() == "core" and "in find_zone at" in gdb("info breakpoints")
