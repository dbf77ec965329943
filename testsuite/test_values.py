"""res-last, res-goto and res-print."""

import pytest

from debugger import position


def test_each_res_last_goes_one_change_further_back(basket, replay):
    gdb = replay(basket)
    said = gdb("res-last basket.total")
    assert "changes basket.total: 3275 -> 4590" in said and gdb.line() == basket.line("add")
    assert gdb.value("basket.total") == "3275"
    assert "2180 -> 3275" in gdb("res-last basket.total")
    assert "1305 -> 2180" in gdb("")
    [change] = gdb.rows("res-last -json basket.total")
    assert (change["outcome"], change["before"], change["after"]) == ("changed", "650", "1305")
    assert position(gdb("stepi")) == change["position"] - 1


def test_the_last_change_of_a_register(basket, replay):
    gdb = replay(basket)
    after = gdb.value("/x $rsi")
    [change] = gdb.rows("res-last -json $rsi")
    assert change["after"] == after
    gdb("stepi")
    assert gdb.value("/x $rsi") == after and gdb.functions() == ["main"]


def test_a_variable_in_a_register(crash, replay):
    gdb = replay(crash("shipping", "-Og"))
    gdb("res-goto cause")
    gdb("reverse-stepi")
    assert "changes i: 2 -> 3" in gdb("res-last i")
    assert "no change of postcode since its function was entered" in gdb("res-last postcode")


def test_without_a_change_the_position_stays(basket, replay):
    gdb = replay(basket)
    assert "res-synth -follow stamp.desk looks further back" in gdb("res-last stamp.desk")
    assert gdb.rows("res-last -json stamp.desk") == [{"outcome": "none"}]
    assert position(gdb("reverse-stepi")) == 1


def test_going_to_a_position(crash, replay):
    stock = crash("stock")
    gdb = replay(stock)
    assert position(gdb("res-goto 7")) == 7
    for name, mark in [("cause", "cause"), ("failure", "check")]:
        [place] = gdb.rows(f"res-goto -json {name}")
        assert place["line"] == gdb.line() == stock.line(mark)
        assert place["pc"] == gdb.value("/x $pc")
    assert position(gdb("res-goto 0")) == 0


def test_a_partly_known_struct(basket, replay):
    gdb = replay(basket)
    assert gdb("res-print stamp") == "{day = 17, ticks = {0, 0, 0, 0}, desk = 3}  [proven]\n"
    assert "<unknown> -> 0" in gdb("res-last stamp.ticks[1]")
    assert gdb.value("stamp").startswith("Cannot access memory")
    assert gdb("res-print stamp").startswith("{day = 17, ticks = {0, <unknown>, 0, 0}, desk = 3}")
    [row] = gdb.rows("res-print -json stamp")
    assert row["value"] == {"day": 17, "ticks": [0, None, 0, 0], "desk": 3}
    assert "whose value is unknown here" in gdb("res-print stamp.ticks[1] + 1")


def test_mistakes_get_one_line_and_change_nothing(basket, replay):
    gdb = replay(basket, "-steps 30")
    for command, complaint in [
        ("res-last baskt", 'No symbol "baskt" in current context. Did you mean basket?'),
        ("res-print basket.totl", "no member named totl"),
        ("res-last 1 +", "syntax error"),
        ("res-last 3", "3 is not in memory"),
        ("res-last *(int *) 8", "Cannot access memory at address 0x8"),
        ("res-last", "needs an expression"),
        ("res-goto 31", "Position 31 is outside the history, which begins at position 30."),
        ("res-goto -1", "needs a position"),
        ("res-rwset -from 1,000", "Position 1,000 is outside the history"),
        ("res-rwset -call 1 -to 2", "-call or a range, not both"),
    ]:
        [line] = gdb(command).splitlines()
        assert complaint in line
    assert position(gdb("reverse-stepi")) == 1


@pytest.mark.parametrize("command", ["res-last", "res-print", "res-why"])
def test_an_optimised_out_variable(crash, replay, command):
    gdb = replay(crash("basket", "-O2"), "-steps 10")
    gdb("up")
    assert gdb(f"{command} argc").startswith("argc is optimised out here")


def test_completion(basket, replay):
    gdb = replay(basket, "-steps 10")
    assert gdb("complete res-goto c") == "res-goto cause\n"
    assert gdb("complete res-rwset -from f") == "res-rwset -from failure\n"
    assert gdb("complete res-last basket.to") == "res-last basket.total\n"
    assert gdb("complete res-print -json stamp.de") == "res-print -json stamp.desk\n"
