"""The res-* commands."""

import os
import shutil
import signal

import pytest

from crashes import PROGRAMS, make_crash
from debugger import position


def test_a_second_search_extends_the_history_in_place(crash, replay):
    gdb = replay(crash("shipping"), "-steps 6")
    gdb("reverse-stepi 4")
    pc = gdb.value("$pc")
    [report] = gdb.rows("res-synth -steps 10 -json")
    assert report["steps"] == 16 and report["replayed"]
    assert gdb.value("$pc") == pc
    assert position(gdb("reverse-continue")) == 16


def test_following_an_expression_reaches_its_last_write(crash, replay):
    stock = crash("stock")
    gdb = replay(stock, "-follow *(long *) &receipt")
    gdb("watch receipt")
    gdb("reverse-continue")
    assert gdb.line() == stock.line("allocate")


def test_control_c_keeps_what_there_is(crash, start_gdb):
    shipping = crash("shipping")
    gdb = start_gdb(shipping.program, shipping.core, "-ex", "res-synth -steps 3")
    # Held still, the server is sure to be at work when the key is pressed.
    [server] = gdb.servers()
    os.kill(server, signal.SIGSTOP)
    gdb.type("res-synth -timeout 600\n")
    gdb.wait_until_busy()
    gdb.type("\x03")
    os.kill(server, signal.SIGCONT)
    assert "History: " in gdb.read_until(gdb.prompt)
    assert position(gdb("reverse-continue")) >= 3


def test_listing_by_instruction_matches_stepping(crash, replay):
    gdb = replay(crash("shipping"))
    listed = gdb.rows("res-suffix -instructions -count 12 -json")
    assert len(listed) == 12
    for row in reversed(listed):
        assert f"back, {row['grade']}" in gdb("reverse-stepi")
        assert gdb.value("/x $pc") == row["pc"]


def test_switching_to_an_alternative(crash, replay):
    forgetful = crash("forgetful")
    arms = {forgetful.line("odd"), forgetful.line("even")}
    gdb = replay(forgetful)
    [choice] = [row for row in gdb.rows("res-suffix -alternatives -json")
                if {row["own"]["line"], row["other"]["line"]} == arms]
    assert forgetful.place("odd") in gdb("res-suffix -alternatives")
    assert position(gdb(f"res-suffix -switch {choice['number']}")) == choice["newest"]
    assert gdb.value("/x $pc") == choice["other"]["pc"]
    assert "SIGSEGV" in gdb("continue")


def test_saving_and_loading(crash, replay, start_gdb, tmp_path):
    shipping, file = crash("shipping"), tmp_path / "with space.res"
    gdb = replay(shipping)
    listing = gdb("res-suffix -count 1000")
    assert gdb(f"res-save '{file}'") == ""
    gdb("reverse-continue")
    assert position(gdb(f"res-load '{file}'")) == 0
    for other in start_gdb(shipping.program, shipping.core), start_gdb():
        assert "History: " in other(f"res-load '{file}'")
        assert other("res-suffix -count 1000") == listing


def test_the_suffix_of_another_core_is_refused(crash, res, replay, tmp_path):
    stock = crash("stock")
    res("synth", stock.program, stock.core, "-o", tmp_path / "stock.res")
    gdb = replay(crash("shipping"))
    assert len(gdb(f"res-load {tmp_path}/stock.res").splitlines()) == 1
    assert position(gdb("reverse-stepi")) == 1


def test_closing_restores_the_core_and_the_settings(crash, start_gdb):
    workers = crash("workers")
    gdb = start_gdb(workers.program, workers.core)
    gdb("thread name crasher")
    gdb("break work thread 1")
    questions = ["backtrace", "show sysroot", "show may-call-functions", "show confirm"]
    before = list(map(gdb, questions))
    gdb("res-synth -steps 2000")
    assert '"crasher" hit Breakpoint 1' in gdb("reverse-continue")
    gdb("res-close")
    assert gdb.target() == "core" and not gdb.servers()
    assert list(map(gdb, questions)) == before
    assert "stop only in thread 1" in gdb("info breakpoints")
    assert "History: " in gdb("res-synth")


@pytest.mark.parametrize("command", ["res-suffix", "reverse-step"])
def test_a_lost_server_leaves_the_user_on_the_core(crash, replay, command):
    gdb = replay(crash("shipping"))
    os.kill(*gdb.servers(), signal.SIGKILL)
    gdb(command)
    assert gdb.target() == "core" and gdb.functions() == ["price", "main"]
    assert "History: " in gdb("res-synth")


@pytest.mark.parametrize("command", ["kill", "detach", "disconnect"])
def test_ending_the_replay_in_gdbs_way(crash, replay, command):
    gdb = replay(crash("shipping"))
    gdb(command)
    assert gdb.target() == "core" and not gdb.servers()


@pytest.mark.parametrize("command, complaint", [
    ("res-synth -timeout", "-timeout needs a number of seconds above 0; see help res-synth."),
    ("res-synth -timeout nan", "-timeout needs a number"),
    ("res-synth -steps 0", "-steps needs a whole number above 0"),
    ("res-synth -steps 99999999999999999999", "-steps needs a whole number"),
    ("res-synth -fast", "res-synth has no option -fast"),
    ("res-synth now", "res-synth does not take now"),
    ("res-synth -follow nothing_here", 'No symbol "nothing_here"'),
    ("res-synth -follow 1 + 2 -json", "something in memory, which 1 + 2 is not"),
    ("res-suffix", "run res-synth or res-load first"),
    ("res-save", "res-save needs one file name"),
    ("res-load /no/such/file", "/no/such/file"),
    ("res-close", "no history to close"),
])
def test_bad_input_gets_one_line_and_stays_on_the_core(crash, start_gdb, command, complaint):
    shipping = crash("shipping")
    gdb = start_gdb(shipping.program, shipping.core)
    [line] = gdb(command).splitlines()
    assert complaint in line
    assert gdb.target() == "core" and not gdb.servers()


def test_bad_input_keeps_the_history(crash, replay):
    shipping = crash("shipping")
    gdb = replay(shipping, "-steps 5")
    for command, complaint in [("res-suffix -from 6", "begins at position 5"),
                               ("res-suffix -switch 99", "no alternative 99"),
                               ("res-suffix -switch 1 -count 2", "no option but -json"),
                               (f"res-save {shipping.core}", str(shipping.core))]:
        [line] = gdb(command).splitlines()
        assert complaint in line
    assert position(gdb("reverse-continue")) == 5


def test_without_a_core(crash, start_gdb):
    gdb = start_gdb(crash("shipping").program)
    assert "No core is open" in gdb("res-synth")
    gdb("starti")
    assert "not a live process" in gdb("res-synth")
    assert gdb.target() == "native"


def test_the_wrong_program(crash, start_gdb):
    gdb = start_gdb(crash("stock").program, crash("shipping").core)
    [line] = gdb("res-synth").splitlines()
    assert "build ID" in line and gdb.target() == "core"


def test_a_core_with_an_awkward_name(crash, start_gdb, tmp_path):
    shipping = crash("shipping")
    core = shutil.copy(shipping.core, tmp_path / "it's a \"core\", é: $(x) \\")
    gdb = start_gdb(shipping.program, core, "-ex", "res-synth")
    assert position(gdb("reverse-stepi")) == 1
    gdb("res-close")
    assert gdb.functions() == ["price", "main"]


def test_a_file_name_is_never_run_as_a_command(crash, res, start_gdb, tmp_path):
    shipping = crash("shipping")
    core = shutil.copy(shipping.core, tmp_path / "core\nset $ran = 1")
    shutil.copy(shipping.core, tmp_path / "core")
    res("synth", shipping.program, core, "-o", tmp_path / "saved")
    for gdb, command in [(start_gdb(shipping.program, core), "res-synth"),
                         (start_gdb(), f"res-load {tmp_path}/saved")]:
        assert "plainer name" in gdb(command)
        assert gdb.value("$ran") == "void"


def test_names_and_source_text_cannot_steer_the_terminal(start_gdb, tmp_path):
    source = tmp_path / "red\x1b[31m.c"
    source.write_text((PROGRAMS / "shipping.c").read_text().replace("weigh", "\x1b[2J"))
    odd = make_crash(source, [], tmp_path)
    gdb = start_gdb(odd.program, odd.core)
    said = gdb("res-synth") + gdb("res-suffix") + gdb("res-suffix -instructions")
    assert "\x1b" not in said and r"red\x1b[31m.c" in said and r"\x1b[2J" in said


def test_help_and_completion(crash, start_gdb):
    gdb = start_gdb(crash("shipping").program)
    names = gdb("complete res-").split()
    assert {"res-synth", "res-suffix", "res-save", "res-load", "res-close"} <= set(names)
    for name in names:
        described = gdb(f"help {name}")
        assert f"\nUsage: {name}" in described
        for completed in gdb(f"complete {name} -").splitlines():
            assert f"\n  {completed.split()[1]} " in described
    assert gdb("complete res-synth -t") == "res-synth -timeout\n"
    assert "res-synth -follow parcel\n" in gdb("complete res-synth -follow parc")
    assert gdb("complete set res values g") == "set res values guessed\n"
