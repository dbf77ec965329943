"""res-rwset."""

import json
import re
import subprocess


def by_name(rows):
    return {row["name"]: row for row in rows}


def test_fields_elements_and_the_heap(basket, replay):
    gdb = replay(basket)
    rows = by_name(gdb.rows("res-rwset -json"))
    prices = rows["basket.items[0..5].price"]
    assert (prices["writes"], prices["reads"], prices["bytes"]) == (6, 6, 24)
    assert prices["after"] == "{100, 200, 300, 400, ...}"
    assert prices["address"] == gdb.value("/x &basket.items[0].price")
    assert (rows["basket.total"]["writes"], rows["basket.total"]["after"]) == (7, "4590")
    gdb(f"res-goto {rows['basket.shares']['position']}")
    assert gdb.line() == basket.line("cause")


def test_what_a_system_call_wrote(basket, replay):
    magic = by_name(replay(basket).rows("res-rwset -json"))["magic[0..3]"]
    assert (magic["writes"], magic["after"], magic["grade"]) == (1, r'"\177ELF"', "likely")


def test_a_range_has_the_values_before_and_after(basket, replay):
    gdb = replay(basket)
    newer, older = (gdb.rows("res-last -json basket.total")[0]["position"] for _ in range(2))
    listing = gdb(f"res-rwset -from {older} -to {newer - 1}")
    assert re.search(r"basket\.total +2180 -> 4590  \[2 writes", listing)
    assert "basket.shares" not in listing


def test_one_call_and_its_temporaries(basket, replay):
    gdb = replay(basket)
    [cost] = [row for row in gdb.rows("res-suffix -count 40 -json") if row.get("result") == "1315"]
    rows = by_name(gdb.rows(f"res-rwset -call {cost['position']} -json"))
    assert {name: row["before"] for name, row in rows.items()} == {
        "basket.items[5].price": "600", "basket.items[5].count": "2"}
    discount = by_name(gdb.rows(f"res-rwset -call {cost['position']} -all -json"))["discount"]
    # The previous call left a 5 in the same place.
    assert (discount["temporary"], discount["before"], discount["after"]) == (True, None, "5")


def test_rows_that_do_not_fit_are_counted(basket, replay):
    gdb = replay(basket)
    total = len(gdb.rows("res-rwset -json"))
    assert gdb("res-rwset -count 2").endswith(f"{total - 2} more rows: add -count {total}\n")


def test_each_thread_is_named(crash, replay):
    gdb = replay(crash("workers"))
    lwp = gdb("python print(gdb.selected_thread().ptid[1])").strip()
    assert f"Written by LWP {lwp}:" in gdb("res-rwset")


def test_an_array_without_a_name_is_one_row(crash, res, tmp_path):
    checksum, stripped, file = crash("checksum"), tmp_path / "stripped", tmp_path / "suffix"
    subprocess.run(["strip", "-o", stripped, checksum.program], check=True)
    res("synth", stripped, checksum.core, "--steps", "4000000", "-o", file)
    rows = list(map(json.loads, res("rwset", file, "--json").stdout.splitlines()))
    [table] = [row for row in rows if row["bytes"] == 256]
    assert re.fullmatch(r"checksum\+0x\w+\.\.0x\w+", table["name"])
    assert table["before"] == "{0x3, 0x1, 0x4, 0x1, ...}" and len(rows) < 5
