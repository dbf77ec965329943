"""res-could."""

import pytest

from debugger import position


@pytest.fixture
def tariff(crash):
    return crash("tariff")


def could(gdb, question):
    [row] = gdb.rows(f"res-could -json -timeout 100 {question}")
    return row


def history(gdb):
    return gdb("res-suffix -instructions -count 1000 -json -from 0")


def test_what_the_history_holds_has_its_grade(tariff, replay):
    gdb = replay(tariff)
    row = could(gdb, tariff.place("audit"))
    assert (row["answer"], row["in_history"], row["grade"]) == ("yes", True, "proven")
    assert row["place"]["line"] == tariff.line("audit")


def test_a_condition_picks_a_round_of_a_loop(tariff, replay):
    gdb = replay(tariff)
    row = could(gdb, f"{tariff.place('add')} if i == 1 && hours[i] > total")
    assert row["answer"] == "yes"
    gdb(f"res-goto {row['position']}")
    assert (gdb.value("i"), gdb.value("total")) == ("1", "4")


def test_a_call_that_would_have_left_a_trace_is_refuted(tariff, replay):
    gdb = replay(tariff)
    row = could(gdb, "warn")
    assert row["answer"] == "no"
    assert row["excluded"]["whole"] and row["excluded"]["contradiction"]
    said = gdb("res-could -timeout 100 warn")
    assert "No: not since main began [proven]" in said and "contradicts the core in" in said


def test_a_condition_is_refuted(tariff, replay):
    row = could(replay(tariff), f"{tariff.place('audit')} if total != 15")
    assert row["answer"] == "no"


def test_code_after_the_failure_has_no_way_to_it(tariff, replay):
    row = could(replay(tariff), tariff.place("after"))
    assert (row["answer"], row["excluded"]["contradiction"]) == ("no", None)


@pytest.mark.parametrize("branch", ["high", "low"])
def test_either_branch_that_left_no_trace_could_have_run(tariff, replay, branch):
    gdb = replay(tariff)
    before = history(gdb)
    row = could(gdb, tariff.place(branch))
    assert (row["answer"], row["grade"]) == ("yes", "guessed")
    assert history(gdb) == before

    stop = gdb(f"res-could -assume -timeout 100 {tariff.place(branch)}")
    assert gdb.line() == tariff.line(branch)
    assert "GUESSED" in stop and position(stop) == row["position"]
    assert "at the core" in gdb("continue")


def test_a_branch_and_a_condition_that_exclude_each_other(tariff, replay):
    gdb = replay(tariff)
    assert could(gdb, f"{tariff.place('high')} if code == 7")["answer"] == "no"
    assert could(gdb, f"{tariff.place('high')} if code == 107")["answer"] == "yes"


def test_an_address_takes_a_condition_on_registers(tariff, replay):
    gdb = replay(tariff)
    assert could(gdb, "*audit if (int)$rdi == 15")["answer"] == "yes"
    assert could(gdb, "*audit if (int)$rdi == 16")["answer"] == "no"


def test_an_assumed_value_is_only_guessed(tariff, replay):
    gdb = replay(tariff)
    gdb(f"res-could -assume -timeout 100 {tariff.place('choose')} if code == 42")
    assert "Cannot access" in gdb.value("code")
    gdb("set res values guessed")
    assert gdb.value("code") == "42"
    gdb("next")
    assert gdb.line() == tariff.line("low")


def test_a_condition_without_a_value_there_decides_nothing(tariff, replay):
    row = could(replay(tariff), f"{tariff.place('audit')} if 1 / (total - 15)")
    assert (row["answer"], row["fault"]) == ("undecided", "divides by zero")


def test_an_indirect_call_leads_only_to_a_function_that_is_pointed_to(crash, replay):
    gdb = replay(crash("dispatch", "-Wl,-z,now"))
    assert [could(gdb, name)["answer"] for name in ("left", "right")] == ["yes", "yes"]
    assert could(gdb, "unused")["answer"] != "yes"


def test_nothing_is_ruled_out_past_code_that_could_be_anything(basket, replay):
    row = could(replay(basket), "_fini")
    assert row["answer"] != "yes" and not row["excluded"]["whole"]


@pytest.mark.parametrize("question, complaint", [
    ("", "needs a location"),
    ("audit if", "needs a location"),
    ("adit", 'Function "adit" not defined'),
    ("audit total", "audit total"),
    ("audit if totl > 0", 'No symbol "totl"'),
    ("audit if total > 0.5", "Cannot ask about total > 0.5"),
    ("*audit if total", "cannot use a local such as total"),
    ("audit if 1/0", "divides by zero"),
    ("audit if *(int *)0 == 1", "memory that is not mapped"),
    ("audit if $eflags", "register other than"),
])
def test_bad_questions(tariff, replay, question, complaint):
    gdb = replay(tariff)
    assert complaint in gdb(f"res-could {question}")
    assert "No breakpoints" in gdb("info breakpoints")
