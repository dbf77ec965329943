"""Questions to a history of several threads."""

import pytest

from test_why import ask

THREADS = [(1, "first", "11"), (2, "second", "22")]


@pytest.fixture(scope="module")
def relay(crash):
    return crash("relay", "-Wl,-z,now")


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
