"""res-suffix as a call tree, and the names of places."""

import json
import re
import subprocess

from crashes import PROGRAMS, make_crash


def calls(rows):
    return {row["function"]: row for row in rows if row["kind"] in ("call", "inline")}


def arguments(call):
    return {argument["name"]: argument["value"] for argument in call["arguments"]}


def test_calls_have_arguments_and_results(basket, replay):
    found = calls(replay(basket).rows("res-suffix -count 40 -json"))
    assert [found[name]["depth"] for name in ("main", "fill", "cost", "with_tax")] == [0, 1, 3, 4]
    assert arguments(found["cost"])["discount"] == "5" and found["cost"]["result"] == "1315"
    assert found["with_tax"]["kind"] == "inline"
    assert arguments(found["split"])["b"].endswith("<basket>") and "result" not in found["split"]


def test_a_library_call_is_one_row(basket, replay):
    gdb = replay(basket)
    listing = gdb("res-suffix -count 100")
    assert re.search(r'libc\.so\.6 +strlen \(0x\w+ "groceries"\) = 9  \[\d+ steps\]', listing)
    assert listing.count("strlen") == 2  # With the line that calls it.


def test_a_loop_shows_the_round_that_holds_the_position(basket, replay):
    gdb = replay(basket)
    assert "[loop, round 6 of 6]" in gdb("res-suffix -count 40")
    for _ in range(3):
        gdb("res-last basket.total")
    listing = gdb("res-suffix -count 40")
    assert "[loop, round 4 of 6]" in listing
    assert re.search(r"^=>.* /\* add \*/$", listing, re.MULTILINE)


def test_a_long_history_takes_a_screenful(crash, replay):
    gdb = replay(crash("checksum"), "-steps 4000000")
    listing = gdb("res-suffix")
    assert "[loop, 200,000 rounds" in listing and len(listing.splitlines()) <= 21


def test_a_loop_that_began_before_the_history_has_no_exact_count(crash, replay):
    assert "[loop, at least " in replay(crash("checksum"), "-steps 1000")("res-suffix")


def test_the_hint_leads_to_the_earlier_rows(basket, replay):
    gdb = replay(basket)
    *shown, hint = gdb("res-suffix -count 5").splitlines()
    assert len(shown) == 5 and "/* empty */" not in "".join(shown)
    assert "/* empty */" in gdb(hint.partition(": ")[2] + " -count 60")


def test_the_command_prints_the_same_tree(basket, replay, res, tmp_path):
    gdb, file = replay(basket), tmp_path / "suffix"
    gdb(f"res-save {file}")
    printed = res("suffix", file, "--from", "cause", "--count", "9", "--json").stdout
    assert list(map(json.loads, printed.splitlines())) == gdb.rows(
        "res-suffix -from cause -count 9 -json")
    assert "outside the history" in res("suffix", file, "--from", "99999", status=1).stderr


def tree_of(res, program, core, folder):
    res("synth", program, core, "--steps", "100", "-o", folder / "suffix")
    return res("suffix", folder / "suffix").stdout


def test_stripped_code_is_named_by_module_and_nearest_export(crash, res, tmp_path):
    shipping = crash("shipping", "-Wl,--export-dynamic-symbol=route")
    subprocess.run(["strip", "-o", tmp_path / "shipping", shipping.program], check=True)
    symbols = subprocess.run(["nm", shipping.program], capture_output=True, text=True).stdout
    price = int(re.search(r"(\w+) T price", symbols)[1], 16)
    tree = tree_of(res, tmp_path / "shipping", shipping.core, tmp_path)
    assert f"shipping+{price:#x} (...)  [after route" in tree and " route (...)" in tree


def test_a_separate_debug_file_is_used(crash, res, tmp_path):
    shipping = crash("shipping")
    for words in (["--only-keep-debug", shipping.program, "shipping.debug"],
                  ["--strip-all", "--add-gnu-debuglink=shipping.debug", shipping.program, "bare"]):
        subprocess.run(["objcopy", *words], cwd=tmp_path, check=True)
    tree = tree_of(res, tmp_path / "bare", shipping.core, tmp_path)
    assert "find_zone (postcode=7050) = NULL" in tree and shipping.place("crash") in tree


def test_cxx_names_are_demangled(res, tmp_path):
    for flags in ([], ["-g0"]):
        folder = tmp_path / "".join(["with", *flags])
        folder.mkdir()
        shelf = make_crash(PROGRAMS / "shelf.cc", flags, folder)
        tree = tree_of(res, shelf.program, shelf.core, folder)
        assert "depot::Shelf<int>::front (" in tree and "_ZN" not in tree
