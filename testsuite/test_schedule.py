"""res-schedule, on cores whose interleaving gdb has dictated."""

import functools
import json
import re
import subprocess

import pytest

from crashes import PROGRAMS, Crash, make_crash
from deadlocks import dump_asleep
from test_python import package  # noqa: F401

MAIN, OTHER = 1, 2
# That is futex.  A gdb without XML knows no names of system calls.
FAILS, BLOCKS = "continue", "tcatch syscall 202"
# Each turn is a thread, and the mark that it runs up to.
TURNS = {
    "check": [(MAIN, "use"), (OTHER, "cleared"), (MAIN, FAILS)],
    "split": [(MAIN, "between"), (OTHER, "took"), (MAIN, FAILS)],
    "teardown": [(MAIN, "count"), (OTHER, "cleared"), (MAIN, FAILS)],
    "early": [(OTHER, "nap"), (MAIN, FAILS)],
    "deadlock": [(MAIN, "second lock"), (OTHER, "second lock"), (OTHER, BLOCKS), (MAIN, BLOCKS)],
    "bystander": [(OTHER, "spoke"), (MAIN, FAILS)],
    "undone": [(MAIN, "load"), (OTHER, "restore"), (MAIN, "bump"), (OTHER, "restored"),
               (MAIN, FAILS)],
    "lost": [(MAIN, "store"), (OTHER, "added"), (MAIN, FAILS)],
    "counted": [(OTHER, "line up"), (OTHER, BLOCKS), (MAIN, "store"), (OTHER, "counted"),
                (MAIN, FAILS)],
    "eager": [(MAIN, "doze"), (OTHER, "nap"), (MAIN, FAILS)],
    "stolen": [(MAIN, "expect"), (MAIN, BLOCKS), (OTHER, "stole"), (MAIN, FAILS)],
    "agreed": [(MAIN, "listen"), (OTHER, "answered"), (MAIN, FAILS)],
    "unlock": [(MAIN, "let go"), (OTHER, "dropped"), (MAIN, FAILS)],
    "again": [(OTHER, "nap"), (MAIN, FAILS)],
    "rounds": [(OTHER, "meet"), (OTHER, BLOCKS), (MAIN, FAILS)],
    "length": [(MAIN, "index"), (OTHER, "emptied"), (MAIN, FAILS)],
    "half": [(OTHER, "second half"), (MAIN, "compare"), (OTHER, "slid"), (MAIN, FAILS)],
    "pool": [(MAIN, "asked"), (OTHER, "revoked"), (MAIN, FAILS)],
    "latest": [(OTHER, "retract"), (MAIN, "poke"), (OTHER, "retracted"), (MAIN, FAILS)],
    "handover": [(MAIN, "between"), (OTHER, "cleared"), (MAIN, FAILS)],
}
LIMIT = "-steps 400"
MARK = "[THIS DID NOT HAPPEN: "


def dictate(source, turns):
    yield from ("break start", "run", "delete", "set scheduler-locking on")
    for thread, goal in turns:
        yield f"thread {thread}"
        if goal != FAILS:
            yield goal if goal == BLOCKS else f"tbreak {Crash(source, source, source).place(goal)}"
        yield "continue"


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    @functools.cache
    def make(name):
        source = PROGRAMS / ("handover.cc" if name == "handover" else "turns.c")
        return make_crash(source, [f"-DCASE={name}", "-Wl,-z,now"], tmp_path_factory.mktemp(name),
                          dictate(source, TURNS[name]))
    return make


@pytest.fixture
def findings(race, replay):
    def find(name, limit=LIMIT):
        [row] = replay(race(name), limit).rows("res-schedule -json")
        return race(name), row
    return find


def summary(events):
    return [(event["thread"], event["kind"], event["line"]) for event in events]


def expected(crash, *events):
    return [(thread, kind, crash.line(mark)) for thread, kind, mark in events]


def test_a_write_between_check_and_use_violates_atomicity(findings):
    crash, found = findings("check")
    check, clear, use = expected(crash, (MAIN, "read", "check"), (OTHER, "write", "clear"),
                                 (MAIN, "read", "use"))
    diagnosis, projection = found["diagnosis"], found["projection"]
    assert (diagnosis["kind"], diagnosis["data_race"]) == ("atomicity violation", True)
    assert summary(diagnosis["accesses"]) == summary(projection["failing"]) == [check, clear, use]
    assert summary(projection["passing"]) == [clear, check]
    assert {event["grade"] for event in projection["passing"]} == {"guessed"}
    positions = [event["position"] for event in projection["failing"]]
    [flow] = projection["dataflows"]
    assert [flow["read"], flow["passing_writer"]] == positions[:2]
    assert projection["assumed_steps"] == 0


def test_locks_do_not_make_a_split_check_atomic(findings):
    crash, found = findings("split")
    diagnosis = found["diagnosis"]
    assert (diagnosis["kind"], diagnosis["data_race"]) == ("atomicity violation", False)
    assert summary(diagnosis["accesses"]) == summary(found["projection"]["failing"]) == expected(
        crash, (MAIN, "read", "look"), (OTHER, "write", "take"), (MAIN, "read", "assertion"))


@pytest.mark.parametrize("name, accesses", [
    ("length", [(MAIN, "read", "measure"), (OTHER, "write", "clear"), (MAIN, "read", "index")]),
    ("half", [(OTHER, "write", "first half"), (MAIN, "read", "high half"),
              (OTHER, "write", "second half")])])
def test_atomicity_may_span_two_variables(findings, name, accesses):
    crash, found = findings(name)
    assert found["diagnosis"]["kind"] == "atomicity violation"
    assert summary(found["diagnosis"]["accesses"]) == expected(crash, *accesses)


def test_a_pointer_that_was_set_before_the_threads_is_followed(findings):
    crash, found = findings("pool")
    assert summary(found["diagnosis"]["accesses"]) == expected(
        crash, (MAIN, "read", "ask"), (OTHER, "write", "revoke"), (MAIN, "read", "fill"))
    locks = [event for event in found["events"] if event["kind"] == "lock"]
    assert [event["thread"] for event in locks] == [MAIN, OTHER]


def test_a_contested_pointer_is_followed_as_a_guess(findings):
    crash, found = findings("latest")
    assert summary(found["diagnosis"]["accesses"]) == expected(
        crash, (MAIN, "read", "peek"), (OTHER, "write", "retract"), (MAIN, "read", "poke"))
    assert found["diagnosis"]["grade"] == "guessed"


def test_a_watchpoint_stops_at_a_write_that_is_a_guess(race, replay):
    crash = race("latest")
    gdb = replay(crash, LIMIT)
    gdb("watch store.slot")
    gdb("reverse-continue")
    assert "A watched value is written here" in gdb("reverse-continue")
    assert (gdb.value("$_thread"), gdb.line()) == (str(OTHER), crash.line("retract"))


def test_guessed_addresses_outlive_a_file(race, replay, tmp_path):
    gdb = replay(race("latest"), LIMIT)
    [before] = gdb.rows("res-schedule -json")
    for command in (f"res-save {tmp_path}/suffix", "res-close", f"res-load {tmp_path}/suffix",
                    "res-synth -steps 1"):
        gdb(command)
    [after] = gdb.rows("res-schedule -json")
    assert after["diagnosis"] == before["diagnosis"]


def test_a_shared_ptr_that_is_reset_under_a_lock_is_no_data_race(findings):
    crash, found = findings("handover", "-steps 800")
    clear, use = expected(crash, (OTHER, "write", "clear"), (MAIN, "read", "use"))
    accesses = found["diagnosis"]["accesses"][-2:]
    assert summary(accesses) == [clear, use]
    assert {event["name"] for event in accesses} == {"current"}
    assert not found["diagnosis"]["data_race"] and found["races"] == []
    assert len(found["projection"]["failing"]) <= 4 and not found["projection"]["assumed_steps"]


def test_a_stale_check_is_blamed_where_waits_allow_no_other_order(findings):
    crash, found = findings("agreed")
    diagnosis = found["diagnosis"]
    assert (diagnosis["kind"], diagnosis["grade"]) == ("atomicity violation", "guessed")
    assert summary(diagnosis["accesses"]) == expected(
        crash, (MAIN, "read", "glance"), (OTHER, "write", "clear"), (MAIN, "read", "trust"))
    assert found["projection"] is None and not diagnosis["data_race"]


def test_a_failure_inside_an_unlock_is_avoided_too(findings):
    crash, found = findings("unlock")
    assert summary(found["projection"]["passing"])[-2:] == expected(
        crash, (MAIN, "read", "let go"), (OTHER, "write", "drop"))


def test_a_write_that_was_undone_is_blamed_and_not_its_undoing(findings):
    crash, found = findings("undone")
    assert found["diagnosis"]["kind"] == "atomicity violation"
    assert summary(found["diagnosis"]["accesses"]) == expected(
        crash, (MAIN, "read", "test"), (OTHER, "write", "withdraw"), (MAIN, "read", "load"))


def test_a_lost_update_is_a_data_race(findings):
    _, found = findings("lost")
    diagnosis = found["diagnosis"]
    assert (diagnosis["data_race"], diagnosis["grade"]) == (True, "guessed")
    assert {(event["thread"], event["name"]) for event in diagnosis["accesses"]} == {
        (MAIN, "result"), (OTHER, "result")}


def test_a_lost_update_is_named_where_the_history_shows_the_first_value(findings):
    crash, found = findings("counted")
    assert found["diagnosis"]["kind"] == "atomicity violation"
    read, remote, write = summary(found["diagnosis"]["accesses"])
    assert [read[1], remote[1], write[1]] == ["read", "write", "write"]
    assert read[0] == write[0] != remote[0] and write[2] == crash.line("store")


def test_a_flag_that_is_polled_is_not_blamed(findings):
    crash, found = findings("eager")
    assert found["diagnosis"]["kind"] == "order violation"
    assert summary(found["diagnosis"]["accesses"]) == expected(crash, (MAIN, "read", "too early"))


def test_a_stolen_wake_up_violates_atomicity(findings):
    crash, found = findings("stolen")
    assert found["diagnosis"]["kind"] == "atomicity violation"
    assert summary(found["diagnosis"]["accesses"]) == expected(
        crash, (MAIN, "read", "expect"), (OTHER, "write", "steal"), (MAIN, "read", "consume"))


def test_the_next_round_of_a_barrier_hides_no_race(findings):
    _, found = findings("rounds")
    assert {(race["later"]["name"], race["verdict"]) for race in found["races"]} == {
        ("result", "changes")}


def test_a_failure_that_is_only_put_off_is_said_to_be(findings):
    crash, found = findings("again")
    assert found["diagnosis"]["grade"] == "guessed"
    later = found["projection"]["next_failure"]
    assert (later["thread"], later["line"]) == (MAIN, crash.line("second look"))


def test_a_write_that_must_come_last_violates_the_order(findings):
    crash, found = findings("teardown")
    assert found["diagnosis"]["kind"] == "order violation"
    assert summary(found["diagnosis"]["accesses"]) == expected(crash, (OTHER, "write", "clear"),
                                                               (MAIN, "read", "count"))
    assert found["projection"]["delayed_throughout"]
    # The core does not hold the pointer that was overwritten.
    assert found["projection"]["assumed_steps"] and found["diagnosis"]["grade"] == "guessed"


def test_a_read_may_come_before_a_write_that_never_happened(findings):
    crash, found = findings("early")
    assert found["diagnosis"]["kind"] == "order violation"
    passing = found["projection"]["passing"]
    assert summary(passing) == expected(crash, (OTHER, "write", "set"), (MAIN, "read", "too early"))
    assert passing[0]["position"] is None and "<lines>" in passing[1]["value"]


def test_a_deadlock_names_its_cycle_and_where_each_lock_was_taken(findings):
    crash, found = findings("deadlock")
    cycle = found["diagnosis"]["cycle"]
    assert [(wait["thread"], wait["lock"], wait["holder"]) for wait in cycle] == [
        (MAIN, "right", OTHER), (OTHER, "left", MAIN)]
    assert {(wait["waits_at"]["line"], wait["taken_at"]["line"]) for wait in cycle} == {
        (crash.line("second lock"), crash.line("first lock"))}
    assert {wait["taken_at"]["grade"] for wait in cycle} == {"likely"}
    assert found["unseen_writes"] == []
    threads = [event["thread"] for event in found["projection"]["passing"]]
    assert threads in ([MAIN, MAIN, OTHER, OTHER], [OTHER, OTHER, MAIN, MAIN])


def test_a_hang_without_a_cycle_lists_every_wait(res, tmp_path):
    futex, file = 202, tmp_path / "suffix"
    crash = Crash(PROGRAMS / "stuck.c", tmp_path / "stuck", tmp_path / "core")
    subprocess.run(["gcc", "-g", "-pthread", "-o", crash.program, crash.source], check=True)
    dump_asleep(crash, "run", futex, 6)
    res("synth", crash.program, crash.core, "--steps", "2400", "-o", file)
    found = json.loads(res("schedule", file, "--json").stdout)
    assert found["diagnosis"] == {"kind": "hang", "grade": "likely"}
    waits = {wait["lock"]: wait for wait in found["waits"]}
    assert {name: wait["kind"] for name, wait in waits.items()} == {
        "left": "mutex", "robust": "mutex", "news": "condition", "meeting": "barrier",
        "tokens": "semaphore", None: "join"}
    assert waits["left"]["exited_holder"] and waits["left"]["holder"] is None
    assert waits["news"]["notified_at"]["line"] == crash.line("signal")
    assert "left locked when it ended" in res("schedule", file).stdout
    # The second history is too short to hold the step that took the lock.
    for steps, grade in [(2400, "likely"), (12, "guessed")]:
        res("synth", crash.program, crash.core, "--steps", str(steps), "-o", file)
        cause = json.loads(res("why", file, "--json").stdout)["cause"]
        assert (cause["line"], cause["grade"]) == (crash.line("taken"), grade)


def test_races_that_did_not_cause_the_failure_are_classified(findings):
    _, found = findings("bystander")
    assert found["diagnosis"] is None and found["projection"] is None
    verdicts = {race["later"]["name"]: race["verdict"] for race in found["races"]}
    assert verdicts == {"table": "breaks", "result": "changes", "ready": "single-order",
                        "pending": "harmless"}


def test_the_text_and_the_graph_mark_each_ordering(race, replay):
    crash = race("check")
    gdb = replay(crash, LIMIT)
    said = gdb("res-schedule")
    heading = re.search(r"^position +Thread 1 +Thread 2$", said, re.MULTILINE)[0]
    cell = f"check_other:{crash.line('clear')} write sink = NULL"
    row = re.search(rf"^ +\d+ +{cell}.*", said, re.MULTILINE)[0]
    assert row.index("check_other") == heading.index("Thread 2")
    assert re.search(r"after \d+ \((forced|chosen)\)$", row) and "did not happen" in said
    assert "the newest 1 of" in gdb("res-schedule -count 1")
    [found] = gdb.rows("res-schedule -json")
    orderings = {(f"e{after['event']}", f"e{index}", "forced" if after["forced"] else "chosen")
                 for index, event in enumerate(found["events"]) for after in event["after"]}
    graph = gdb("res-schedule -dot")
    assert set(re.findall(r"(e\d+) -> (e\d+) \[label=(\w+)", graph)) == orderings != set()


def test_repeated_events_are_folded_unless_counted(race, replay):
    gdb = replay(race("rounds"), LIMIT)
    assert "(4 more like the next)" in gdb("res-schedule")
    assert "more like" not in gdb("res-schedule -count 99")


def test_stepping_through_the_schedule_that_did_not_happen(race, replay, tmp_path):
    crash = race("check")
    gdb = replay(crash, LIMIT)
    before = gdb("res-goto 1").splitlines()[-1]
    stops = [gdb("res-schedule -switch")]
    assert "SIGTRAP" not in stops[0]
    gdb(f"break {crash.place('use')}")
    gdb(f"tbreak {crash.place('survived')}")
    stops.append(gdb("continue"))
    assert gdb.line() == crash.line("survived") and gdb.functions() == ["check_main", "main"]
    assert gdb("res-print sink").endswith("0x0  [guessed]\n")
    stops.append(gdb("reverse-next"))
    assert gdb.line() == crash.line("check")
    stops.append(gdb("continue"))
    assert "SIGSEGV" not in stops[-1] and "It was run no further" in stops[-1]
    stops += [gdb("stepi"), gdb("reverse-continue")]
    assert all(MARK in stop and not re.search("proven|likely", stop) for stop in stops)
    for command in ("res-why", "res-suffix", "res-synth", f"res-save {tmp_path}/suffix"):
        assert "This schedule did not happen" in gdb(command)
    assert not (tmp_path / "suffix").exists()
    assert "already" in gdb("res-schedule -switch")
    assert gdb("res-schedule -back").splitlines()[-1] == before
    assert "SIGSEGV" in gdb("continue")


def test_the_other_schedule_takes_both_locks(race, replay):
    gdb = replay(race("deadlock"), LIMIT)
    gdb("res-schedule -switch")
    gdb("watch lines")
    assert [re.search(r"New value = (\d+)", gdb("continue"))[1] for _ in range(2)] == ["1", "2"]


def test_refusals(race, basket, replay):
    assert "never had a second thread" in replay(basket, "-steps 10")("res-schedule")
    gdb = replay(race("bystander"), LIMIT)
    assert "No schedule was found" in gdb("res-schedule -switch")
    assert "the history already" in gdb("res-schedule -back")
    assert "not both" in gdb("res-schedule -json -dot")
    assert "no option but -json" in gdb("res-schedule -switch -count 3")


def test_the_command_and_python_give_the_same(race, res, package, tmp_path):  # noqa: F811
    crash, file = race("deadlock"), tmp_path / "suffix"
    res("synth", crash.program, crash.core, "--steps", "400", "-o", file)
    found = json.loads(res("schedule", file, "--json").stdout)
    schedule = package.load(file).schedule()
    assert [wait.lock for wait in schedule.diagnosis.cycle] == ["right", "left"]
    assert [event.position for event in schedule.projection.failing] == [
        event["position"] for event in found["projection"]["failing"]]
    assert res("schedule", file, "--dot").stdout.startswith("digraph")
    assert "not both" in res("schedule", file, "--dot", "--json", status=2).stderr
