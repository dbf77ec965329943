"""res triage: buckets, finding programs, rules and reports."""

import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

from crashes import Crash
from fleets import BUGS, SOURCE, VARIANTS, groups, make_fleet

SAMPLES = Path(__file__).parent / "samples"
HOSTILE_NAME = "<img src=x onerror=alert(1)>'$(id)\033[2J\udcff"


def bucket_of(report, name):
    [bucket] = [bucket for bucket in report["buckets"]
                if name in map(os.path.basename, bucket["cores"])]
    return bucket


def line(mark):
    return Crash(SOURCE, None, None).line(mark)


def copies(fleet, folder, *names):
    folder.mkdir(exist_ok=True)
    return [shutil.copy(fleet.cores / name, folder) for name in names]


def test_buckets_follow_the_cause_and_not_the_stack(triage, fleet):
    report = triage(fleet.cores, cache=fleet.cache)
    assert groups(report) == sorted(map(sorted, [*BUGS, {"r0"}, {"x4"}]))
    parked = bucket_of(report, "p0")
    assert (parked["basis"], parked["cause"]["line"]) == ("cause", line("parked"))
    assert {place["function"] for place in parked["failures"]} == {"stops_of", "hours_of"}
    # Two bugs free through one wrapper.
    delivered = bucket_of(report, "d2")
    assert delivered["cause"]["line"] == line("wrapped")
    assert delivered["origin"]["line"] == line("delivered")
    assert bucket_of(report, "x4")["basis"] == "stack"
    [suspect] = report["hardware"]
    assert suspect["core"].endswith("x5") and "machine check" in suspect["evidence"][0]
    ratings = [bucket["exploitability"]["rating"] for bucket in report["buckets"]]
    assert ratings == ["high", "medium", "medium", "low", "low", "low"]
    assert report["buckets"][-1] == bucket_of(report, "x4")


def test_ids_last_across_versions_and_rebuilds(triage, fleet, tmp_path):
    before = triage(fleet.cores, cache=fleet.cache)
    # Users have these in their rules and trackers.
    assert bucket_of(before, "p0")["id"] == "1a4b5e677edb"
    assert bucket_of(before, "x4")["id"] == "d6c3f36b7084"
    source = tmp_path / SOURCE.name
    source.write_text("int added_above(void) {\n    return 1;\n}\n" + SOURCE.read_text())
    rebuilt = make_fleet(tmp_path, VARIANTS[::2], "-O2", source=source, name="depot-2")
    after = triage(rebuilt.cores)
    for name in VARIANTS[::2]:
        assert bucket_of(after, name)["id"] == bucket_of(before, name)["id"], name


def test_a_toss_up_joins_neither_side(triage, fleet, tmp_path):
    inlined = make_fleet(tmp_path, ["p0"], "-O2", "-DKEPT_APART=")
    report = triage(*copies(fleet, tmp_path / "plain", "p1", "b1"), inlined.cores)
    assert groups(report) == [["b1"], ["p0"], ["p1"]]
    bucket = bucket_of(report, "p0")
    assert (bucket["basis"], bucket["guessed"]) == ("rivals", bucket["cores"])


def test_a_run_from_the_start_settles_a_toss_up(triage, fleet, tmp_path, monkeypatch):
    monkeypatch.delenv("RES_FROM_START")
    inlined = make_fleet(tmp_path, ["p0", "b0"], "-O2", "-DKEPT_APART=")
    report = triage(*copies(fleet, tmp_path / "plain", "p1", "b1"), inlined.cores)
    assert groups(report) == [["b0", "b1"], ["p0", "p1"]]


def test_methods_of_one_name_stay_apart(triage, tmp_path):
    source = tmp_path / "namesakes.cc"
    method = "    __attribute__((noipa)) static void clear() {\n        at = nullptr;\n"
    source.write_text("static int one, *volatile at = &one;\n"
                      f"struct Van {{\n{method}    }}\n}};\nstruct Box {{\n{method}    }}\n}};\n"
                      "int main(int, char **words) {\n"
                      "    *words[1] == 'v' ? Van::clear() : Box::clear();\n    return *at;\n}\n")
    fleet = make_fleet(tmp_path, ["v0", "b0"], source=source)
    assert groups(triage(fleet.cores)) == [["b0"], ["v0"]]


ERRANDS = {"b0": "ask_for_bill", "c0": "ask_for_card", "n0": "hold_none", "l0": "hold_less",
           "p0": "post", "s0": "shred", "t0": "(anonymous namespace)::Desk::clear",
           "d0": "(anonymous namespace)::discard"}


def test_bugs_that_share_a_helper_stay_apart_at_any_optimisation(triage, tmp_path):
    fleets = [make_fleet(tmp_path / level, ERRANDS, level, source=SOURCE.with_name("errands.cc"))
              for level in ("-O0", "-O2")]
    report = triage(*(fleet.cores for fleet in fleets))
    assert groups(report) == [[name, name] for name in sorted(ERRANDS)]
    assert {name: bucket_of(report, name)["origin"]["function"]
            for name in ERRANDS} == ERRANDS


def test_a_helper_is_known_without_its_name(triage, tmp_path):
    fleet = make_fleet(tmp_path, ["p0", "s0"], "-s", source=SOURCE.with_name("errands.cc"))
    assert groups(triage(fleet.cores)) == [["p0"], ["s0"]]


def test_programs_are_found_by_build_id_or_under_a_sysroot(res, res_path, triage, tmp_path):
    gone = make_fleet(tmp_path / "gone", ["p0", "p1", "b0"], "-DGONE", "-O1")
    store, root = tmp_path / "store", tmp_path / "root"
    store.mkdir()
    subprocess.run(["objcopy", "--only-keep-debug", gone.program, store / "symbols"], check=True)
    subprocess.run(["strip", "-o", store / "renamed", gone.program], check=True)
    rooted = root / gone.program.relative_to("/")
    rooted.parent.mkdir(parents=True)
    gone.program.rename(rooted)

    said = res("triage", "--no-cache", gone.cores, status=1)
    assert f"no program: {gone.program} is missing; pass --binaries or --sysroot" in said.stdout
    for options in (["--binaries", store], ["--sysroot", root], [store]):
        report = triage(gone.cores, *options)
        assert groups(report) == [["b0"], ["p0", "p1"]]
        assert bucket_of(report, "p0")["cause"]["line"] == line("parked")
        if len(options) > 1:
            _, *words = shlex.split(bucket_of(report, "p0")["command"])
            assert f"Cause:   park (depot.c:{line('parked')})" in res(*words, "-batch").stdout

    (store / "symbols").unlink()
    stripped = triage(gone.cores, "--binaries", store)
    assert groups(stripped) == [["b0"], ["p0", "p1"]]
    assert bucket_of(stripped, "p0")["cause"]["file"] is None


def test_an_unreadable_core_stops_nothing(triage, fleet, tmp_path):
    whole = (fleet.cores / "p0").read_bytes()
    for name, content in {"cut": whole[:3000], "empty": b"", "notes": b"text",
                          "packed": gzip.compress(whole, 1)}.items():
        (tmp_path / name).write_bytes(content)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "loop").symlink_to(".")
    (tmp_path / "same").symlink_to("packed")
    report = triage(tmp_path)
    assert groups(report) == [["packed"]]
    reasons = {Path(row["core"]).name: row["reason"] for row in report["unreadable"]}
    expected = {"cut": "truncated", "empty": "is empty", "notes": "not a core",
                "pipe": "Not a regular file", "dangling": "No such file"}
    assert reasons.keys() == expected.keys()
    assert [name for name in expected if expected[name] not in reasons[name]] == [], reasons


def test_rules_claim_cores(res, triage, fleet, tmp_path):
    report = triage(fleet.cores, "--rules", SAMPLES / "version-1.rules", cache=fleet.cache)
    claimed = bucket_of(report, "p0")
    assert (claimed["id"], claimed["basis"]) == ("no-route", "rule")
    assert claimed["note"] == "A van sets off without a route."
    assert sorted(map(os.path.basename, claimed["cores"])) == ["b0", "b1", "p0", "p1"]
    assert bucket_of(report, "x4")["id"] == "stalled"

    # As Notepad saves it.  A rule may also add to a bucket that RES made.
    delivered, rules = bucket_of(report, "d2")["id"], tmp_path / "rules"
    rules.write_text(f'\ufeffVersion="1"\n[ {delivered} ]\n'
                     f'\tCause=\xa0depot.c:{line("sent back")}\n'
                     "[unused]\nkind = division", newline="\r\n")
    done = res("triage", "--cache", fleet.cache, "--json", fleet.cores, "--rules", rules)
    assert ["d2", "d3", "s2", "s3"] in groups(json.loads(done.stdout))
    assert done.stderr == f"res: warning: {rules}:4: [unused] claimed no core\n"


def test_the_id_of_a_wrapper_claims_the_cores_of_all_its_callers(triage, fleet, tmp_path):
    (tmp_path / "rules").write_text("version = 1\n[freed]\nbucket = 6d391c039d18\n")
    report = triage(fleet.cores, "--rules", tmp_path / "rules", cache=fleet.cache)
    assert ["d2", "d3", "s2", "s3"] in groups(report)


@pytest.mark.parametrize("text, problem", [
    ("[a]\nkind = abort", ":1: a file of rules begins with version = 1"),
    ("version = 2", ":1: these rules have version 2"),
    ("version = 1\n[a]\ncolour = red", ":3: colour is not a key"),
    ("version = 1\n[a]\nnote = all", ":2: [a] has no condition"),
    ("version = 1\n[a]\nkind = abort\nkind = trap", ":4: a core has only one kind"),
    ("version = 1\nkind = abort", ":2: expected [NAME]"),
])
def test_a_bad_rule_is_named(res, tmp_path, text, problem):
    (tmp_path / "rules").write_text(text)
    said = res("triage", "--no-cache", "--rules", tmp_path / "rules", tmp_path, status=1).stderr
    assert f"rules{problem}" in said


def test_slips_show_before_the_work(res, fleet, tmp_path):
    assert "expected CORE-OR-FOLDER" in res("triage", status=2).stderr
    assert "above 0" in res("triage", "-j0", tmp_path, status=2).stderr
    assert "No such file" in res("triage", tmp_path / "absent", status=1).stderr
    assert "no core was found" in res("triage", "--no-cache", tmp_path, status=1).stderr
    first, second = copies(fleet, tmp_path, "p0", "p1")
    assert "is not a report" in res("triage", "--html", first, second, status=1).stderr
    assert Path(first).read_bytes() == (fleet.cores / "p0").read_bytes()


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


def test_the_reports_agree_and_text_stays_text(res, fleet, tmp_path):
    cores, page, sarif = tmp_path / "cores", tmp_path / "page.html", tmp_path / "report.sarif"
    copies(fleet, cores, "p0", "p1", "x4", "x5")
    shutil.copy(fleet.cores / "r0", cores / HOSTILE_NAME)
    (cores / f"{HOSTILE_NAME}.txt").write_text("text")
    table = res("triage", "--no-cache", cores, "--html", page, "--sarif", sarif).stdout
    assert table.startswith("6 cores: 3 buckets, 1 hardware suspect, 1 unreadable\n")
    assert table.replace("\n", "").isprintable()
    assert "no cause found; by stack: wait_here (depot.c:" in table
    ids = re.findall(r"^([0-9a-f]{12}) ", table, re.MULTILINE)

    parsed = Page(page.read_text())
    assert not parsed.tags & {"script", "img", "link", "b"}
    assert [value for name, value in parsed.attributes if name in ("href", "src")] == [
        f"#bucket-{name}" for name in ids]
    assert "set van.route to NULL" in parsed.texts
    assert any("<img src=x" in text for text in parsed.texts)
    command = next(text for text in parsed.texts if text.startswith("res gdb "))
    script = f"res() {{ printf '%s\\0' \"$@\"; }}; {command}"
    words = subprocess.check_output(["bash", "-c", script])
    assert words.split(b"\0")[1:3] == [bytes(fleet.program), bytes(cores / HOSTILE_NAME)]

    [run] = json.loads(sarif.read_text())["runs"]
    *results, suspect = run["results"]
    assert [result["partialFingerprints"]["resBucket/v1"] for result in results] == ids
    assert [result["occurrenceCount"] for result in results] == [1, 2, 1]
    assert results[1]["locations"][0]["physicalLocation"]["region"]["startLine"] == line("parked")
    assert suspect["ruleId"] == "hardware"
    assert len(run["invocations"][0]["toolExecutionNotifications"]) == 1
