"""Questions to a history of several threads."""

import json
import re

import pytest

from crashes import PROGRAMS, make_crash
from test_why import ask

THREADS = [(1, "first", "11"), (2, "second", "22")]


@pytest.fixture(scope="module")
def relay(crash):
    return crash("relay", "-Wl,-z,now")


@pytest.fixture(scope="module")
def pair(crash):
    return crash("crowd", "-DIDLE=0", "-O2", "-Wl,-z,now")


@pytest.fixture(scope="module")
def tickets(crash):
    return crash("tickets", "-Wl,-z,now")


def preempted(gdb, crash, *marks, option=""):
    [row] = gdb.rows(f"res-could -json -preempted {option} {', '.join(map(crash.place, marks))}")
    return row


def select(gdb, number):
    """Selects that thread, and gives its LWP."""
    gdb(f"thread {number}")
    return int(gdb("python print(gdb.selected_thread().ptid[1])"))


@pytest.mark.parametrize("number, name, value", THREADS)
def test_why_is_about_the_selected_thread(relay, replay, number, name, value):
    gdb = replay(relay)
    lwp = select(gdb, number)
    for expression, mark in [("$r12", "r12"), ("leg", "leg")]:
        answer = ask(gdb, expression)
        assert {link["lwp"] for link in answer["chain"]} == {lwp}
        assert answer["chain"][0]["value"] == value
        assert answer["cause"]["line"] == relay.line(f"{name}: {mark}")


@pytest.mark.parametrize("number, name, value", THREADS)
def test_a_register_changes_only_in_its_own_thread(relay, replay, number, name, value):
    gdb = replay(relay)
    lwp = select(gdb, number)
    [change] = gdb.rows("res-last -json $r12")
    assert (change["lwp"], change["line"]) == (lwp, relay.line(f"{name}: r12"))
    assert change["after"] is None or int(change["after"], 0) == int(value)


def test_a_jump_selects_the_thread_that_runs_there(relay, replay):
    gdb = replay(relay)
    oldest = gdb.rows("res-synth -json -steps 1")[0]["steps"]
    for _ in range(2):
        said = gdb("res-goto cause")
        assert "SIGTRAP" not in said
        assert (gdb.value("$_thread"), gdb.line()) == ("2", relay.line("cause"))
        assert "SIGTRAP" not in gdb(f"res-goto {oldest}")
    gdb("res-goto failure")
    assert (gdb.value("$_thread"), gdb.line()) == ("1", relay.line("failure"))


def test_each_pass_reports_what_it_found(pair, start_gdb):
    gdb = start_gdb(pair.program, pair.core)
    assert "-preemptions needs a whole number" in gdb("res-synth -preemptions -1")
    [report] = gdb.rows("res-synth -json -steps 2000 -preemptions 3")
    sharing, histories, order = map(report["passes"].get, ("sharing", "histories", "order"))
    assert sharing["contested_bytes"] >= 8
    assert "sink" in [part["name"] for part in histories["contested"]]
    assert len(histories["threads"]) == 2 and histories["idle_threads"] == 0
    assert sum(thread["steps"] for thread in histories["threads"]) == report["steps"]
    assert order["preemptions"] <= order["preemption_bound"] == 3
    assert 2 <= order["switches"] <= order["switches_found"]
    assert order["forced"] >= 2 and order["unseen_writes"] == 0


def test_one_thread_has_no_passes_and_no_preemptions(basket, replay):
    gdb = replay(basket)
    assert "passes" not in gdb.rows("res-synth -json -steps 1 -preemptions 0")[0]
    assert "never had a second thread" in gdb("res-could -preempted fill")
    assert all(row["shared_with"] is None for row in gdb.rows("res-rwset -json"))


def test_a_watchpoint_stops_in_the_thread_that_writes(pair, replay):
    gdb = replay(pair)
    gdb("watch sink")
    assert "Thread 2 hit Hardware watchpoint 1: sink" in gdb("reverse-continue")
    assert gdb.line() == pair.line("cause")
    assert "No earlier steps" in gdb("reverse-continue")
    said = gdb("continue")
    assert "Thread 2 hit Hardware watchpoint 1: sink" in said and re.search("New .* 0x0", said)
    assert "Thread 1 received signal SIGSEGV" in gdb("continue")


def test_an_access_watchpoint_visits_both_threads_in_order(pair, replay):
    gdb = replay(pair)
    gdb("awatch sink")

    def visit(command):
        said = gdb(command)
        return gdb.value("$_thread") if "watchpoint 1: sink" in said else None
    assert [visit("reverse-continue") for _ in range(4)] == ["1", "2", "1", None]
    assert [visit("continue") for _ in range(3)] == ["1", "2", "1"]


def test_shared_memory_is_marked(tickets, replay):
    gdb = replay(tickets)
    clerk, main = select(gdb, 2), select(gdb, 1)
    shared = {(row["lwp"], row["name"]): row["shared_with"] for row in gdb.rows("res-rwset -json")}
    assert shared[main, "stock"] == shared[main, "price"] == [clerk]
    assert shared[clerk, "stock"] == [main] and shared[main, "notes"] is None
    assert re.search(f"stock .* shared with LWP {clerk}$", gdb("res-rwset"), re.MULTILINE)
    assert {row["lwp"] for row in gdb.rows("res-rwset -json -call 0")} == {main}


def test_each_thread_has_one_tree(pair, replay):
    gdb = replay(pair)
    steps = {thread["lwp"]: thread["steps"] for thread in
             gdb.rows("res-synth -json -steps 1")[0]["passes"]["histories"]["threads"]}
    main, writer = select(gdb, 1), select(gdb, 2)
    tops = [row for row in gdb.rows("res-suffix -json -count 60") if row["depth"] == 0]
    assert [(row["lwp"], row["steps"]) for row in tops] == [(main, steps[main]),
                                                            (writer, steps[writer])]
    others, _, own = gdb("res-suffix -count 60").partition(f"LWP {writer}:")
    assert "/* use */" in others and "/* cause */" in own and "=>" in own and "=>" not in others
    assert {row["lwp"] for row in gdb.rows("res-suffix -json -from cause")} == {writer}


def test_a_preemption_that_the_core_forces(pair, replay):
    gdb = replay(pair)
    row = preempted(gdb, pair, "check", "use")
    assert (row["answer"], row["reason"], row["grade"]) == ("yes", "forced", "likely")
    assert (row["name"], row["intruder"]["line"]) == ("sink", pair.line("cause"))
    assert row["intruder"]["lwp"] == select(gdb, 2)
    assert "does not show LWP" in gdb(f"res-could -preempted {pair.place('check')}")


def test_a_lock_rules_a_preemption_out(tickets, replay):
    gdb = replay(tickets)
    for marks in [("check", "take"), ("lock", "unlock")]:
        row = preempted(gdb, tickets, *marks)
        assert (row["answer"], row["reason"], row["name"]) == ("no", "excluded", "stock")
    assert preempted(gdb, tickets, "note")["reason"] == "one-event"
    for question, complaint in [("sell,", "must follow the comma"), ("sell if 1", "no condition"),
                                ("sell, sel", 'Function "sel" not defined')]:
        assert complaint in gdb(f"res-could -preempted {question}")


def test_a_preemption_that_leaves_no_trace_can_be_assumed(tickets, replay):
    gdb = replay(tickets)
    row = preempted(gdb, tickets, "quote", "charge")
    assert (row["answer"], row["grade"], row["in_history"]) == ("yes", "guessed", False)
    preempted(gdb, tickets, "quote", "charge", option="-assume")
    assert (gdb.value("$_thread"), gdb.line()) == ("2", tickets.line("reprice"))
    gdb("thread 1")
    assert gdb.line() in (tickets.line("quote"), tickets.line("charge"))
    assert preempted(gdb, tickets, "quote", "charge")["reason"] == "chosen"
    assert "SIGFPE" in gdb("continue")


def test_a_no_names_the_thread_that_it_is_about(relay, replay):
    gdb = replay(relay)
    for number, name, _ in THREADS:
        lwp = select(gdb, number)
        [row] = gdb.rows(f"res-could -json -timeout 100 {relay.place(f'{name}: r12')} if leg == 0")
        assert row["answer"] != "yes" and row["excluded"]["lwp"] == lwp


def test_a_thread_that_has_exited_is_an_unseen_writer(crash, replay):
    exited = crash("crowd", "-DIDLE=0", "-DEXITS", "-Wl,-z,now")
    gdb = replay(exited)
    answer = ask(gdb)
    assert "needs an unseen writer" in answer["chain"][1]["what"]
    assert (answer["cause"]["line"], answer["cause"]["grade"]) == (exited.line("cause"), "guessed")
    assert preempted(gdb, exited, "check", "use")["reason"] == "unseen-write"
    diagnosis = gdb.rows("res-schedule -json")[0]["diagnosis"]
    assert (diagnosis["kind"], diagnosis["unseen_writer"]) == ("atomicity violation", True)
    assert [event["line"] for event in diagnosis["accesses"]] == [exited.line("check"),
                                                                  exited.line("use")]


def test_a_race_at_its_natural_speed(crash, replay):
    flicker = crash("flicker", "-O2", "-Wl,-z,now")
    answer = ask(replay(flicker))
    assert answer["cause"]["line"] == flicker.line("cause")
    assert answer["cause"]["grade"] != "proven"


def test_a_shared_pointer_that_another_std_thread_resets(res, tmp_path):
    crash = make_crash(PROGRAMS / "session.cc", ["-O2", "-Wl,-z,now"], tmp_path)
    res("synth", crash.program, crash.core, "--steps", "600", "-o", tmp_path / "suffix")
    answer = json.loads(res("why", tmp_path / "suffix", "--json").stdout)
    assert answer["cause"]["line"] == crash.line("cause") and "position" in answer["cause"]
    assert answer["cause"]["lwp"] != answer["chain"][0]["lwp"]
