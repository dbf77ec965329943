"""The cause of a race is the other thread's write or free, wherever the failing value was made."""

import functools

import pytest

from crashes import PROGRAMS, make_crash
from test_schedule import FAILS, MAIN, OTHER, dictate, summary


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    @functools.cache
    def make(name):
        source = PROGRAMS / "untimely.c"
        turns = [(MAIN, f"{name}: use"), (OTHER, f"{name}: done"), (MAIN, FAILS)]
        return make_crash(source, [f"-DCASE={name}", "-Wl,-z,now"], tmp_path_factory.mktemp(name),
                          dictate(source, turns))
    return make


@pytest.mark.parametrize("name, words", [
    ("freed", "freed *session"),
    ("moved", "called realloc, which freed"),
    ("twice", "freed"),
    ("early", "had yet to set fresh->counter"),
    ("operand", "set low to 10"),
    ("table", "set table to"),
    ("evicted", "counter to NULL"),
    ("popped", "set top to NULL"),
])
def test_the_cause_is_in_the_other_thread(race, replay, name, words):
    [why] = replay(race(name), "").rows("res-why -json")
    cause = why["cause"]
    assert cause["line"] == race(name).line(f"{name}: cause")
    assert words in cause["what"] and cause["grade"] != "proven"
    assert cause["lwp"] != why["chain"][0]["lwp"]


@pytest.mark.parametrize("name", ["freed", "moved"])
def test_the_free_is_blamed_and_not_the_pointer(race, replay, name):
    [findings] = replay(race(name), "").rows("res-schedule -json")
    free, access = summary(findings["diagnosis"]["accesses"])
    assert free == (OTHER, "free", race(name).line(f"{name}: cause"))
    assert access[:2] == (MAIN, "read")
    assert findings["unseen_writes"] == []


def test_a_bad_value_that_came_in_good_order_is_no_race(race, replay):
    gdb = replay(race("orderly"), "")
    assert gdb.rows("res-why -json")[0]["cause"]["line"] == race("orderly").line("orderly: cause")
    assert gdb.rows("res-schedule -json")[0]["diagnosis"] is None


def test_a_loop_over_memory_that_has_gone_is_followed(race, replay):
    gdb = replay(race("moved"), "")
    gdb(f"break {race('moved').place('moved: use')}")
    gdb("reverse-continue")
    assert gdb.value("i") == "20"
