"""gdb's own commands on a synthesized history."""

import re

import pytest

from debugger import position

STATE = "info registers rip rsp rbp rax rbx rcx rdx rsi rdi r8 r12 eflags"


def run_back_to(gdb, place):
    gdb(f"tbreak {place}")
    stop = gdb("reverse-continue")
    assert "Temporary breakpoint" in stop
    return stop


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-static",), ("-Og",)], ids=str)
def test_back_to_the_cause_and_on_to_the_crash(crash, start_gdb, flags):
    shipping = crash("shipping", *flags)
    gdb = start_gdb(shipping.program, shipping.core)
    state, frames = gdb(STATE), gdb.functions()
    said = gdb("res-synth")
    assert said.startswith("SIGSEGV: price (") and "warning" not in said
    assert (gdb(STATE), gdb.functions()) == (state, frames)

    gdb("res-goto cause")
    assert gdb.functions() == ["find_zone", "route", "main"]
    assert gdb.line() == shipping.line("cause")
    stop = gdb("continue")
    assert "SIGSEGV" in stop and position(stop) == 0
    assert gdb(STATE) == state
    assert gdb.value("$_siginfo._sifields._sigfault.si_addr") == "(void *) 0x8"


def test_stepping_by_line(crash, replay):
    shipping = crash("shipping")
    gdb = replay(shipping)
    # From the call, gdb 13 steps back to the start of the line, and gdb 18 to the line before.
    for command, mark in [("reverse-next", "crash"), ("reverse-next", "weigh"),
                          ("reverse-finish", "print"), ("reverse-stepi 2", "print"),
                          ("reverse-next", "route"), ("step", "store"), ("advance find_zone", None),
                          ("next", "compare"), ("finish", "store")]:
        gdb(command)
        assert mark is None or gdb.line() == shipping.line(mark), command
    assert gdb.value("$rax") == "0"
    gdb("reverse-step")
    assert gdb.functions() == ["find_zone", "route", "main"]
    assert gdb.value("postcode") == "7050"


def test_stepping_by_instruction(crash, replay):
    gdb = replay(crash("shipping"))
    gdb("reverse-next")
    start = position(gdb("reverse-next"))
    assert position(gdb("reverse-stepi")) == start + 1
    assert position(gdb("reverse-stepi 5")) == start + 6
    assert position(gdb("stepi 2")) == start + 4


def test_a_watchpoint_stops_before_the_write_going_back_and_after_it_going_on(crash, replay):
    stock = crash("stock")
    gdb = replay(stock)
    gdb("watch stock")
    back = gdb("reverse-continue")
    assert "Old value = -2\nNew value = 5\n" in back and gdb.line() == stock.line("cause")
    on = gdb("continue")
    assert "Old value = 5\nNew value = -2\n" in on and position(on) == position(back) - 1


def test_a_read_watchpoint(crash, replay):
    shipping = crash("shipping")
    gdb = replay(shipping)
    gdb("rwatch parcel.postcode")
    assert "Value = 7050" in gdb("reverse-continue")
    assert gdb.line() == shipping.line("store")


def test_a_conditional_breakpoint(crash, replay):
    shipping = crash("shipping")
    gdb = replay(shipping)
    gdb(f"break {shipping.place('compare')} if i == 1")
    gdb("reverse-continue")
    assert gdb.value("i") == "1"


def test_the_start_of_history_says_why(crash, replay):
    gdb = replay(crash("shipping"), "-steps 5")
    stop = gdb("reverse-continue")
    assert re.search("No more reverse-execution|end of recorded", stop) and position(stop) == 5
    assert "the step limit was reached. Run res-synth again" in stop


def test_a_false_condition_at_either_end_does_not_hang(crash, replay):
    gdb = replay(crash("shipping"), "-steps 5")
    gdb("break *$pc if 0")
    gdb("reverse-continue")
    gdb("break *$pc if 0")
    for command, end in [("continue", 0), ("reverse-continue", 5), ("continue", 0)]:
        assert position(gdb(command)) == end


def test_an_ignored_signal_still_ends_the_history(crash, replay):
    gdb = replay(crash("shipping"))
    gdb("handle SIGSEGV nostop")
    gdb("reverse-next")
    assert position(gdb("continue")) == 0


def test_finishing_back_out_of_abort(crash, replay):
    stock = crash("stock")
    gdb = replay(stock)
    assert "summary of the way to the signal" in gdb("reverse-finish")
    assert gdb.functions() == ["main"] and gdb.line() == stock.line("check")
    assert "SIGABRT" in gdb("next")


def test_a_breakpoint_inside_a_summary(crash, replay):
    gdb = replay(crash("stock"))
    gdb("break *__assert_fail")
    assert "inside a summary" in gdb("reverse-continue")
    assert gdb.functions()[-1] == "main"
    assert gdb.value("(char *) $rdi").endswith('"stock >= 0"')
    assert "SIGABRT" in gdb("continue")


def test_next_crosses_a_library_call_both_ways(crash, start_gdb):
    stock = crash("stock")
    gdb = start_gdb(stock.program, stock.core)
    # The backward search may end inside malloc.
    gdb("res-synth -from-start auto -timeout 40")
    after = position(run_back_to(gdb, stock.place("sell")))
    # gdb 13 also stops in the middle of the line.
    while position(gdb("reverse-next")) < after + 100:
        assert (gdb.functions(), gdb.line()) == (["main"], stock.line("allocate"))
    assert (gdb.functions(), gdb.line()) == (["main"], stock.line("allocate"))
    assert position(gdb("next")) == after


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=str)
def test_a_thread_local_variable(crash, replay, flags):
    stock = crash("stock", *flags)
    gdb = replay(stock)
    assert gdb.value("orders") == "41"
    run_back_to(gdb, stock.place("count"))
    assert gdb.value("orders") == "40"


def test_libraries_stay_loaded_in_the_past(crash, replay):
    gdb = replay(crash("shipping"))
    libraries = gdb("info sharedlibrary")
    gdb("reverse-continue")
    assert "libc.so" in libraries and gdb("info sharedlibrary") == libraries
    assert "[vdso]" in gdb("info proc mappings")


def test_a_lost_value_is_not_shown(crash, replay):
    forgetful = crash("forgetful")
    gdb = replay(forgetful)
    assert gdb.value("secret") == "77"
    run_back_to(gdb, forgetful.place("overwrite"))
    assert gdb.value("secret").startswith("Cannot access memory")
    assert gdb.value("$rcx") == "<unavailable>"


def test_a_guessed_step_is_marked_and_its_values_are_hidden_until_asked_for(crash, replay):
    forgetful = crash("forgetful")
    gdb = replay(forgetful)
    gdb(f"break {forgetful.place('odd')}")
    gdb(f"break {forgetful.place('even')}")
    assert "GUESSED" in gdb("reverse-continue")
    assert gdb.functions() == ["main"]
    stored = "1" if gdb.line() == forgetful.line("odd") else "2"
    gdb("next")
    assert gdb.value("scratch").startswith("Cannot access memory")
    gdb("set res values guessed")
    assert gdb.value("scratch") == stored


def test_the_history_cannot_be_changed(crash, replay):
    gdb = replay(crash("shipping"))
    assert "not allowed" in gdb("set var parcel.kilos = 9")
    assert "cannot be changed" in gdb("set var $rbx = 9")
    assert "Cannot call functions" in gdb("call find_zone(1)")
    assert gdb.value("parcel.kilos") == "3"


def test_a_long_line_takes_few_packets(crash, replay, tmp_path):
    checksum = crash("checksum")
    gdb = replay(checksum, "-steps 4000000")
    after = position(run_back_to(gdb, checksum.place("mark")))
    log = tmp_path / "packets"
    for setting in [f"logging file {log}", "logging debugredirect on", "logging enabled on",
                    "debug remote 1"]:
        gdb(f"set {setting}")
    while "/* seed */" not in (stop := gdb("reverse-next")):
        assert "No more" not in stop
    gdb("next 2")
    gdb("set debug remote 0")
    gdb("set logging enabled off")
    assert position(stop) - after > 2_000_000 and gdb.line() == checksum.line("mark")
    assert 0 < len(re.findall(r"Sending packet: \$(bs|vCont;)", log.read_text())) < 100


def test_hooks_of_the_user_are_kept(crash, start_gdb, tmp_path):
    shipping = crash("shipping")
    script = tmp_path / "hooks.gdb"
    script.write_text("define hook-next\necho mine\\n\nend\n")
    gdb = start_gdb(shipping.program, shipping.core, "-x", script, "-ex", "res-synth")
    assert "mine" in gdb("reverse-next 2")
    assert gdb.line() == shipping.line("weigh")


def test_threads(crash, replay):
    workers = crash("workers")
    gdb = replay(workers)
    assert len(re.findall(r"^[* ] \d +Thread", gdb("info threads"), re.MULTILINE)) == 2
    assert gdb.value("identity") == "2"
    gdb("thread 2")
    assert gdb.value("identity") == "1" and gdb.functions()[-1] == "main"
    pc = gdb.value("$pc")
    assert "; LWP " in gdb("reverse-stepi")
    assert gdb.value("$_thread") == "2" and gdb.value("$pc") != pc
    gdb("stepi")
    assert gdb.value("$_thread") == "2" and gdb.value("$pc") == pc
    gdb("continue")

    run_back_to(gdb, workers.place("cause"))
    assert gdb.value("$_thread") == "1" and gdb.functions()[0] == "work"
    assert "SIGSEGV" in gdb("continue")


def test_a_thread_without_history(crash, replay):
    gdb = replay(crash("workers"), "-steps 1")
    gdb("thread 2")
    assert "has no history" in gdb("reverse-stepi")
    gdb("thread 1")
    gdb("reverse-stepi")
    assert "<unavailable>" in gdb("info threads 2")
