"""res screen: it names a flipped bit, and never blames the hardware for a bug."""

import importlib
import json
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from calibration.recording import Run, recorder_beside
from crashes import PROGRAMS, Crash, make_crash

ROOT = Path(__file__).parent.parent
HARDWARE = 3
FAULT_ADDRESS = "$_siginfo._sifields._sigfault.si_addr"


def flip(label, word, mask, arguments=""):
    """gdb's commands to run sound.c up to a label, spoil a word there, and let it crash."""
    return [f"tbreak *{label}", f"run {arguments}", f"set var {word} ^= {mask:#x}UL", "continue"]


WRONG_RESULT = flip("computed", "$rax", 1 << 40)
GLITCHES = {
    "result": WRONG_RESULT,
    "three bits": flip("computed", "$rax", 1 << 40 | 1 << 50 | 1 << 51),
    "many bits": flip("computed", "$rax", 0xff << 48),
    "stored": flip("stored", "*(long *)&slot", 1 << 44),
    "copied": flip("copied", "*(long *)&slot", 1 << 62),
    "threads": flip("computed", "$rax", 1 << 40, "threads"),
    "handled": ["handle SIGSEGV nostop", *flip("computed", "$rax", 1 << 40, "handler")],
    "long ago": flip("wait_a_while", "*(long *)head", 1 << 52),
    "own stack": ["handle SIGSEGV nostop",
                  *flip("wait_a_while", "*(long *)head", 1 << 52, "handler stack")],
    "past the heap": ["tbreak *wait_a_while", "run", "set var $bit = 1L << 20",
                      "python while gdb.parse_and_eval('(long)tail & $bit'): "
                      "gdb.execute('set var $bit *= 2')", "set var *(long *)head |= $bit",
                      "continue"],
    "unvouched": ["tbreak *wait_a_while", "run",
                  "set var *(long *)head = (long)tail + 0x9008 + (1L << 52)", "continue"],
    "address": [*WRONG_RESULT, "set var $rax ^= 1L << 40"],
    "index": flip("counted", "$rcx", 1 << 62),
    "division": [*flip("divides", "$rcx", 1), "set var $rcx = 1"],
    "no memory": [*WRONG_RESULT, "set var $pc = &computes"],
    "refused": ["tbreak *computes", "run", "set var $code = *(short *)$pc",
                "set var *(short *)$pc = 0x0b0f", "continue", "set var *(short *)$pc = $code"],
    "code": flip("main", "*((char *)&computes + 2)", 1),
    "constant": ["break main", "run", "set var *(long *)offsets ^= 0x400", "signal SIGSTOP"],
    "machine check": ["tbreak *computes", "run",
                      "python import os; os.kill(gdb.selected_inferior().pid, 7)", "continue",
                      "set var $_siginfo.si_code = 4", f"set var {FAULT_ADDRESS} = tail"],
}


@pytest.fixture(scope="module")
def glitch(tmp_path_factory):
    made = {}

    def make(name):
        if name not in made:
            made[name] = make_crash(PROGRAMS / "sound.c", ["-O1"], tmp_path_factory.mktemp("sound"),
                                    GLITCHES[name])
        return made[name]
    return make


@pytest.fixture
def screen(res_path):
    def run(crash):
        # The time is long, so that load cannot change the verdict.
        done = subprocess.run([res_path, "screen", crash.program, crash.core, "--json",
                               "--timeout", "100"], capture_output=True, text=True)
        report = json.loads(done.stdout)
        assert done.returncode == (HARDWARE if report["verdict"] == "hardware" else 0), done.stderr
        return report
    return run


@pytest.mark.parametrize("name, grade, kind, function, bits", [
    ("result", "proven", "result", "compute", [40]),
    ("three bits", "proven", "result", "compute", [40, 50, 51]),
    ("stored", "proven", "memory", "store", [44]),
    ("copied", "proven", "memory", "copy", [62]),
    ("index", "proven", "result", "fill", [62]),
    ("threads", "proven", "result", "compute", [40]),
    ("handled", "proven", "result", "compute", [40]),
    ("long ago", "likely", "value", "second_value", [52]),
    ("own stack", "likely", "value", "second_value", [52]),
    ("past the heap", "likely", "value", "second_value", None),
    ("address", "proven", "fault", "compute", [40]),
    ("division", "proven", "fault", "divide", None),
    ("no memory", "proven", "fault", "compute", None),
    ("refused", "proven", "fault", "compute", None),
    ("code", "proven", "file", None, None),
    ("constant", "proven", "file", None, [10]),
])
def test_a_glitch_is_named(glitch, screen, name, grade, kind, function, bits):
    report = screen(glitch(name))
    first = report["evidence"][0]
    assert (report["verdict"], report["grade"]) == ("hardware", grade), report
    assert (first["kind"], first.get("function")) == (kind, function)
    assert "pc" in first or "address" in first
    if bits:
        assert first["bits"] == bits
        assert int(first["expected"], 16) ^ int(first["found"], 16) == sum(1 << b for b in bits)


REUSED = r"""
long word, *slot = &word;
int main(void) {
    __asm__ volatile("mov slot(%%rip), %%rax; mov (%%rax), %%rax; 1:" BETWEEN ";"
                     ".nops 16 - (. - 1b); mov slot(%%rip), %%rax; mov (%%rax), %%rax" ::: "rax");
}
"""


def test_a_pointer_that_worked_a_moment_ago(res_path, screen, tmp_path):
    """The flip is an instruction that the file on show lacks, since gcore may omit mappings."""
    crash = Crash(None, tmp_path / "program", tmp_path / "core")

    def build(between):
        subprocess.run(["gcc", "-xc", "-", "-Wl,--build-id=0x12345678", f'-DBETWEEN="{between}"',
                        "-o", crash.program], input=REUSED, text=True, check=True)
    build("btcq $52, slot(%%rip)")
    Run(recorder_beside(res_path), tmp_path, crash.program).dump_crash()
    build("")
    report = screen(crash)
    first = report["evidence"][0]
    assert (report["grade"], first["kind"], first["bits"]) == ("proven", "memory", [52]), report


def test_a_machine_check(glitch, screen):
    report = screen(glitch("machine check"))
    assert (report["grade"], report["evidence"][0]["kind"]) == ("proven", "machine-check")


def test_many_bits_are_no_glitch(glitch, screen):
    assert screen(glitch("many bits"))["verdict"] == "inconclusive"


def test_nearness_to_a_mapping_is_not_enough(glitch, screen):
    assert screen(glitch("unvouched"))["verdict"] != "hardware"


IMPOSTORS = ["top_flag", "middle_flag", "low_flag", "flagged_null", "shifted_tag",
             "mask_from_table", "bit_field", "bitmap_overrun", "byte_overrun", "stale_flag",
             "stale_count", "size_overrun", "off_by_one", "use_after_free", "unmapped_twin",
             "guard_page", "huge_offset", "number_for_pointer", "stack_overflow", "handler",
             "shared_mapping", "crash_handler", "unmodelled", "untagged_since", "saved_register",
             "far_constant", "far_variable", "parsed_flag", "passed_mask", "bytes_by_table",
             "bytes_from_the_top", "histogram_overrun", "handler_wiped", "shared_address_space",
             "shared_pointer", "far_stale_flag", "unset_local", "written_by_file"]


@pytest.mark.parametrize("bug", IMPOSTORS)
def test_a_bug_is_not_blamed_on_the_hardware(res_path, screen, tmp_path, bug):
    crash = Crash(PROGRAMS / "impostors.c", tmp_path / bug, tmp_path / "core")
    subprocess.run(["gcc", "-O2", f"-DBUG={bug}", "-DOLD", "-o", crash.program, crash.source],
                   check=True)
    Run(recorder_beside(res_path), tmp_path, crash.program).dump_crash()
    report = screen(crash)
    assert report["verdict"] != "hardware", report


def test_a_run_from_the_start_clears_a_bug_but_no_glitch(crash, glitch, screen, monkeypatch):
    monkeypatch.delenv("RES_FROM_START")
    report = screen(crash("impostors", "-O2", "-DBUG=library_write", "-DOLD"))
    assert report["verdict"] == "consistent", report
    assert "from the program's start" in report["evidence"][0]["what"]
    assert screen(glitch("long ago"))["verdict"] == "hardware"


def test_code_without_a_build_id_proves_nothing(screen, tmp_path):
    flags = ["-O1", "-Wl,--build-id=none"]
    report = screen(make_crash(PROGRAMS / "sound.c", flags, tmp_path, WRONG_RESULT))
    assert report["grade"] != "proven" and report["verdict"] != "consistent", report


def test_a_pointer_to_a_low_address_has_a_witness_too(screen, tmp_path):
    commands = ["tbreak *wait_a_while", "run",
                "set var *(long *)head = (long)tail + 8 + (1L << 52)", "continue"]
    report = screen(make_crash(PROGRAMS / "sound.c", ["-O1", "-no-pie"], tmp_path, commands))
    assert (report["verdict"], report["evidence"][0]["bits"]) == ("hardware", [52]), report


@pytest.mark.parametrize("bug", ["race", "breakpoint", "patched_by_file"])
def test_nor_is_one_that_needs_gdb_to_dump_it(crash, screen, bug):
    report = screen(crash("impostors", "-O2", f"-DBUG={bug}"))
    assert report["verdict"] != "hardware", report


def test_an_ordinary_bug_is_consistent(res, basket):
    said = res("screen", basket.program, basket.core).stdout
    assert re.match(r"Verdict: consistent \[likely\]\n  A path of [\d,]+ steps fits", said)


def test_running_out_of_time_is_inconclusive(res, basket):
    said = res("screen", basket.program, basket.core, "--timeout", "0.000001").stdout
    assert "inconclusive" in said and "Time ran out" in said


def test_in_gdb(start_gdb, glitch, basket):
    crash = glitch("result")
    gdb = start_gdb(crash.program, crash.core)
    assert re.search(r"rax got a wrong result at compute .*\n +expected 0x\w+\n +found .* bit 40\n",
                     gdb("res-screen"))
    assert (gdb.value("$_res_verdict"), gdb.value("$_res_status")) == ('"hardware"', "3")
    gdb("core-file")
    assert "core" in gdb("res-screen")
    assert (gdb.value("$_res_verdict"), gdb.value("$_res_status")) == ("void", "1")
    gdb(f"file {basket.program}")
    gdb(f"core-file {basket.core}")
    gdb("res-synth -steps 20")
    gdb("reverse-stepi")
    assert gdb.rows("res-screen -json")[0]["verdict"] == "consistent"
    assert (gdb.value("$_res_verdict"), gdb.value("$_res_status")) == ('"consistent"', "0")


def test_from_python(res_path, glitch, monkeypatch):
    monkeypatch.setenv("RES", str(res_path))
    monkeypatch.setattr(sys, "path", [*sys.path, str(ROOT / "python")])
    crash = glitch("result")
    screening = importlib.import_module("res").screen(crash.program, crash.core)
    first = screening.evidence[0]
    assert (screening.verdict, screening.grade, first.register) == ("hardware", "proven", "rax")
    assert first.expected ^ first.found == 1 << 40


def test_the_loops_of_the_manual(res_path, glitch, tmp_path):
    manual = (ROOT / "docs" / "screen.md").read_text()
    loops = re.findall(r"^    for core in .*?^    done$", manual, re.MULTILINE | re.DOTALL)
    assert len(loops) == 2
    for number, loop in enumerate(loops):
        folder = tmp_path / str(number)
        (folder / "cores").mkdir(parents=True)
        shutil.copy(glitch("result").program, folder / "server")
        shutil.copy(glitch("result").core, folder / "cores" / "flipped")
        shutil.copy(glitch("many bits").core, folder / "cores" / "other")
        (folder / "cores" / "empty").touch()
        done = subprocess.run(["sh", "-c", textwrap.dedent(loop)], cwd=folder, input="", text=True,
                              capture_output=True, env={"PATH": f"{res_path.parent}:/usr/bin:/bin"})
        assert done.stdout.splitlines() == ["cores/empty: unreadable", "cores/flipped: hardware"]
