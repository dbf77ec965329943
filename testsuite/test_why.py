"""res-why, res why, and the cause line of res-synth."""

import functools
import json

import pytest

from crashes import PROGRAMS, Crash, dump_core, make_crash
from debugger import position

TEXT = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN"
FLAGS = {"canary": ("-DFAULT=smash", "-fstack-protector-all"),
         "checked_overflow": ("-DFAULT=checked_overflow", "-O2", "-D_FORTIFY_SOURCE=2")}


@pytest.fixture(scope="session")
def fault(tmp_path_factory):
    """fault("null", "-O2") is the crash of that function of faults.c."""
    @functools.cache
    def make(name, *flags):
        commands = ["set environment SEAT 7", f"run {TEXT} 80000000000"]
        commands += ["continue"] * name.startswith("handler")
        flags = ("-w", "-fno-stack-protector", "-Wl,-z,now", *flags,
                 *FLAGS.get(name, [f"-DFAULT={name}"]))
        return make_crash(PROGRAMS / "faults.c", flags, tmp_path_factory.mktemp(name), commands)
    return make


def ask(gdb, expression=""):
    answer = json.loads(gdb(f"res-why -json {expression}"))
    guesses = [link["grade"] == "guessed" for link in answer["chain"][1:] if "position" in link]
    assert answer["kind"] == "deadlock" or guesses == sorted(guesses)
    return answer


def lines(answer):
    return [link["line"] for link in answer["chain"]]


@pytest.mark.parametrize("limit", ["-steps 2000", "-from-start auto -timeout 40"])
@pytest.mark.parametrize("name, kind, mark, words", [
    ("null", "null-pointer", "null: cause", "set car.engine to NULL"),
    ("never_set", "null-pointer", "never_set: cause", "spare, which nothing has written"),
    ("use_after_free", "use-after-free", "freed: cause", "freed *old"),
    ("moved_block", "use-after-free", "moved_block: cause", "called realloc, which"),
    ("escaped", "use-after-return", "escaped: cause", "the address of loan"),
    ("double_free", "double-free", "freed: cause", "freed"),
    ("invalid_free", "invalid-free", "invalid_free: cause", "+ 3"),
    ("free_faults", "invalid-free", "free_faults: cause", "returned"),
    ("heap_damage", "heap-buffer-overflow", "heap_damage: cause", "overwrote malloc's own data"),
    ("field_overflow", "global-buffer-overflow", "copied: cause", "overran car.plate"),
    ("local_overflow", "stack-buffer-overflow", "local_overflow: cause", "overran sheet.rows"),
    ("heap_overflow", "heap-buffer-overflow", "filled: cause", "a heap block of 24 bytes"),
    ("negative_index", "global-buffer-overflow", "negative_index: cause", "returned -1"),
    ("huge_length", "heap-buffer-overflow", "huge_length: cause", "set length"),
    ("smash", "smashed-return-address", "copied: cause", "the return address"),
    ("canary", "smashed-canary", "copied: cause", "the canary"),
    ("checked_overflow", "checked-buffer-overflow", "checked_overflow: failure", "detected"),
    ("truncated", "truncated-pointer", "truncated: cause", "the low half of"),
    ("uninitialised", "uninitialised-variable", "uninitialised: cause", "target, which it had not"),
    ("division", "division", "wheels: cause", "set wheels"),
    ("assertion", "assertion", "wheels: cause", "set wheels"),
    ("aborted", "abort", "wheels: cause", "set wheels"),
    ("trapped", "trap", "wheels: cause", "set wheels"),
    ("huge_frame", "out-of-stack", "huge_frame: cause", "computed"),
    ("shrunken", "shrunken-file", "shrunken: cause", "cut a file to 100 bytes"),
    ("assertion_of_result", "assertion", "counted: cause", "returned"),
    ("misaligned", "misaligned-pointer", "misaligned: cause", "+ 4"),
    ("handler_aborts", "null-pointer", "null: cause", "set car.engine to NULL"),
    ("handler_raises", "null-pointer", "null: cause", "set car.engine to NULL"),
])
def test_each_kind_has_its_cause(fault, replay, name, kind, mark, words, limit):
    crash = fault(name)
    answer = ask(replay(crash, limit))
    assert (answer["kind"], answer["cause"]["line"]) == (kind, crash.line(mark))
    assert words in answer["cause"]["what"]
    assert answer["cause"] in answer["chain"] and len(answer["chain"]) <= 10


@pytest.mark.parametrize("name, mark", [
    ("null", "null: cause"), ("use_after_free", "freed: cause"), ("division", "wheels: cause"),
    ("field_overflow", "copied: cause"), ("truncated", "truncated: cause"),
    ("assertion_of_result", "counted: cause"), ("misaligned", "misaligned: cause"),
])
def test_optimised_code_has_the_same_cause(fault, replay, name, mark):
    crash = fault(name, "-O2")
    assert ask(replay(crash))["cause"]["line"] == crash.line(mark)


def test_a_bare_search_names_the_cause_and_one_can_go_there(fault, start_gdb):
    crash = fault("null")
    gdb = start_gdb(crash.program, crash.core)
    failure, cause = gdb("res-synth").splitlines()[:2]
    assert failure == (f"SIGSEGV: power_of ({crash.place('null: failure')}) "
                       "read through a NULL pointer, car.engine")
    assert cause.startswith(f"Cause:   strip ({crash.place('null: cause')}) set car.engine")
    assert "wreck->engine = NULL;" in gdb("res-why")
    wanted = ask(gdb)["cause"]["position"]
    assert position(gdb("res-goto cause")) == wanted
    assert gdb.line() == crash.line("null: cause")


def test_a_short_history_lists_suspects_as_guesses(fault, replay):
    crash = fault("null")
    answer = ask(replay(crash, "-steps 3"))
    assert any("the history shows no write" in link["what"] for link in answer["chain"])
    suspects = [link for link in answer["chain"] if "may have written" in link["what"]]
    assert suspects[0]["line"] == crash.line("null: cause")
    assert all(link["grade"] == "guessed" and "position" not in link for link in suspects)


def test_memory_without_a_name_is_known_by_its_pointer(fault, replay):
    chain = ask(replay(fault("null", "-g0"), "-steps 8"))["chain"]
    assert any("car+0x8" in link["what"] for link in chain)
    chain = ask(replay(fault("null", "-s"), "-steps 8"))["chain"]
    assert any("the value was read at offset 8 from it" in link["what"] for link in chain)


def test_an_assertion_shows_its_operands(fault, replay):
    said = replay(fault("assertion"))("res-why")
    assert "failed the assertion `wheels > 2`" in said
    assert "compared wheels (1) with 2" in said


def test_an_abort_shows_what_glibc_said(fault, replay):
    assert "aborted: free(): double free detected" in replay(fault("double_free"))("res-why")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_an_invalid_free_shows_the_flag_that_allowed_it(fault, replay, level):
    crash = fault("not_owned", level)
    answer = ask(replay(crash))
    [test] = [link for link in answer["chain"] if link["line"] == crash.line("not_owned: test")]
    assert answer["kind"] == "invalid-free"
    assert test["what"].startswith("found the flag 0x200 clear in contract.terms")


def test_a_stripped_program_shows_the_text_that_it_worked_on(fault, replay):
    said = replay(fault("bad_order", "-O2", "-s"), "-steps 2")("res-why")
    assert 'registers that lead to "start the spare engine"' in said
    assert TEXT not in said


def test_a_double_free_by_tail_calls(fault, replay):
    crash = fault("tail_free", "-O2")
    answer = ask(replay(crash))
    assert (answer["kind"], lines(answer)[0]) == ("double-free", crash.line("tail_free: failure"))
    assert (answer["cause"]["line"], answer["cause"]["grade"]) == (crash.line("tail_free: cause"),
                                                                   "likely")


@pytest.mark.parametrize("name, level", [("jumped", "-O0"), ("jumped", "-O2"),
                                         ("jumped_with_local", "-O2")])
def test_a_jump_out_of_a_call_is_not_blamed(fault, replay, name, level):
    crash = fault(name, level)
    answer = ask(replay(crash))
    right = crash.line("null: cause" if name == "jumped" else "jumped_with_local: cause")
    assert answer["kind"] == "null-pointer"
    assert not answer["cause"] or answer["cause"]["line"] == right


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_virtual_call_after_delete(tmp_path, replay, level):
    crash = make_crash(PROGRAMS / "deleted.cc", [level, "-Wl,-z,now"], tmp_path)
    answer = ask(replay(crash))
    assert (answer["kind"], answer["cause"]["line"]) == ("use-after-free", crash.line("cause"))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_bit_field_is_told_from_its_neighbours(crash, replay, level):
    fields = crash("fields", level)
    gdb = replay(fields)
    for name, value in [("gear", "5"), ("tilt", "-3"), ("trip", "700")]:
        cause = ask(gdb, f"dash.{name}")["cause"]
        assert (cause["line"], cause["value"]) == (fields.line(name), value)
    assert "no write to dash.lamp" in gdb("res-why dash.lamp")
    assert gdb.rows("res-last -json dash.lamp") == [{"outcome": "none"}]
    assert gdb.rows("res-last -json dash.gear")[0]["after"] == "5"
    assert gdb.line() == fields.line("gear")


def test_a_write_to_a_literal(fault, replay):
    assert ask(replay(fault("read_only")))["kind"] == "read-only-memory"


def test_an_uncaught_exception_has_its_type_and_throw_site(tmp_path, replay):
    crash = make_crash(PROGRAMS / "uncaught.cc", ["-Wl,-z,now"], tmp_path)
    answer = ask(replay(crash))
    thrown = answer["chain"][0]
    assert answer["kind"] == "uncaught-exception"
    assert (thrown["function"], thrown["line"]) == ("depot::plan", crash.line("throw"))
    assert 'threw depot::NoRoute("too many stops")' in thrown["what"]


def test_a_recursion_shows_its_cycle_once(fault, replay):
    crash = fault("recursion")
    answer = ask(replay(crash, "-steps 10"))
    assert answer["kind"] == "runaway-recursion"
    assert sorted(lines(answer)[1:]) == [crash.line("ping"), crash.line("pong")]


def test_a_recursion_shows_the_text_that_comes_round(fault, replay):
    cause = replay(fault("cross_reference", "-O1"), "-steps 10")("res-why").splitlines()[1]
    assert '"see clutch.txt"' in cause and '"see brake.txt"' in cause


def test_a_signal_from_outside_blames_nothing(fault, replay):
    answer = ask(replay(fault("killed"), "-steps 10"))
    assert (answer["kind"], answer["cause"]) == ("sent-signal", None)
    assert answer["exploitability"]["rating"] == "none"


def test_a_deadlock_names_its_mutexes(fault, replay):
    crash = fault("deadlock")
    answer = ask(replay(crash, "-steps 10"))
    waits = {link["line"]: link["what"] for link in answer["chain"]}
    assert answer["kind"] == "deadlock"
    assert "for the mutex clutch that LWP" in waits[crash.line("deadlock: first")]
    assert "for the mutex brake that LWP" in waits[crash.line("deadlock: second")]


@pytest.mark.parametrize("name, source, rating", [
    ("index_from_input", "read", "high"), ("index_from_argument", "argv[2]", "high"),
    ("index_from_environment", "$SEAT", "medium"), ("smash", "argv[1]", "high"),
    ("parsed_environment", "$SEAT", "medium"), ("null", None, "low"),
    ("heap_overflow", None, "medium"),
])
def test_outside_input_raises_the_rating(fault, replay, name, source, rating):
    answer = ask(replay(fault(name)))
    assert (answer["input"] or {}).get("source") == source
    assert answer["exploitability"]["rating"] == rating


def test_any_value_can_be_asked_about(fault, replay):
    crash = fault("division")
    gdb = replay(crash)
    answer = ask(gdb, "wheels")
    assert (answer["kind"], answer["cause"]["line"]) == ("value", crash.line("wheels: cause"))
    gdb("res-goto cause")
    assert any("passed 4 to remove_wheels" in link["what"] for link in ask(gdb, "count")["chain"])


def test_a_register_can_be_asked_about(fault, replay):
    crash = fault("null")
    assert ask(replay(crash), "$rax")["cause"]["line"] == crash.line("null: cause")


def test_bad_questions_get_a_reason(fault, replay):
    gdb = replay(fault("null"))
    assert "Did you mean driven?" in gdb("res-why drivn")
    assert "neither in memory nor in a register" in gdb("res-why 1 + 2")
    assert "where nothing is mapped" in gdb("res-why *driven->engine")
    assert "does not change" in gdb("res-why power_of")


def test_the_command_answers_as_gdb_does(fault, replay, res, tmp_path):
    gdb = replay(fault("use_after_free"))
    gdb(f"res-save {tmp_path}/saved")
    assert json.loads(res("why", tmp_path / "saved", "--json").stdout) == ask(gdb)
    assert res("why", tmp_path / "saved").stdout == gdb("res-why")


def test_a_static_program_has_the_same_cause(fault, replay):
    crash = fault("use_after_free", "-static")
    answer = ask(replay(crash))
    assert (answer["kind"], answer["cause"]["line"]) == ("use-after-free",
                                                         crash.line("freed: cause"))


def test_a_stripped_program_has_the_same_cause(fault, replay):
    cause = ask(replay(fault("null", "-s")))["cause"]
    assert cause["function"].startswith("faults+0x") and cause["line"] is None
    assert cause["what"].endswith("to NULL")


def test_a_local_of_main_can_be_unset(replay, tmp_path):
    crash = make_crash(PROGRAMS / "locals.c", ["-w", "-DUNSET"], tmp_path)
    answer = ask(replay(crash))
    assert (answer["kind"], answer["cause"]["line"]) == ("uninitialised-variable",
                                                         crash.line("unset: cause"))


def test_a_local_of_main_outlives_the_calls_that_are_guessed(replay, tmp_path):
    crash = make_crash(PROGRAMS / "locals.c", ["-O2"], tmp_path)
    assert ask(replay(crash))["cause"]["line"] == crash.line("unbalanced: cause")


@pytest.fixture(scope="session")
def slips(tmp_path_factory):
    return make_crash(PROGRAMS / "slips.cc", ["-Wl,-z,now"], tmp_path_factory.mktemp("slips"),
                      ["run map_failed"])


@pytest.mark.parametrize("slip, kind, mark, words", [
    ("map_failed", "null-pointer", "map_failed", "from mmap"),
    ("unmapped", "use-after-free", "unmapped", "called munmap, which unmapped"),
    ("unloaded", None, "unloaded", "called dlclose, which unmapped"),
    ("unset_field", "uninitialised-variable", "unset_field", "node->next was"),
    ("long_loop", "global-buffer-overflow", "long_loop", "= -4"),
    ("literal", "read-only-memory", "literal", "returned"),
    ("number_as_text", "null-pointer", "number_as_text", "+ 41"),
    ("other_text", "assertion", "other_text", "set word[0]"),
    ("ordered_key", "uncaught-exception", "key", "returned 8"),
    ("hashed_key", "uncaught-exception", "key", "returned 8"),
    ("no_extension", "uncaught-exception", "no_extension", "rfind"),
    ("pure_virtual", "abort", "pure_virtual", "_vptr"),
    ("no_variable", "uncaught-exception", "no_variable", "from getenv"),
    ("empty_entry", "null-pointer", "empty_entry", "returned"),
    ("small_elements", "wild-pointer", "small_elements", "called qsort"),
    ("kept_variable", "null-pointer", "kept_variable", "got NULL from getenv"),
    ("released_twice", "use-after-free", "released_twice", "freed"),
    ("no_argument", "null-pointer", "no_argument", "NULL in argv[2]"),
])
def test_the_cause_is_the_programs_and_not_the_librarys(slips, res, tmp_path, slip, kind, mark,
                                                        words):
    crash = dump_core(Crash(slips.source, slips.program, tmp_path / "core"), [f"run {slip}"])
    res("synth", crash.program, crash.core, "-o", tmp_path / "saved", "--from-start=auto",
        "--timeout=40")
    answer = json.loads(res("why", tmp_path / "saved", "--json").stdout)
    assert answer["cause"]["line"] == crash.line(mark) and words in answer["cause"]["what"]
    assert answer["kind"] == kind or kind is None and answer["cause"]["grade"] == "guessed"


def test_a_search_that_ran_out_is_the_cause_though_its_last_node_is_lost(replay, tmp_path):
    crash = make_crash(PROGRAMS / "lookup.c", ["-O2"], tmp_path)
    cause = ask(replay(crash))["cause"]
    assert (cause["line"], cause["grade"]) == (crash.line("cause"), "proven")
