"""What res cc chooses to record: by plans, and by what depends on input."""

import json
import struct
import subprocess
from random import Random

import pytest

from crashes import Crash
from recurring import FOLDER, HAS_LLVM, INPUTS, build, dump, explain, reaches_cause, refine

pytestmark = pytest.mark.skipif(not HAS_LLVM, reason="RES was built without LLVM")
EDGE = 1


@pytest.mark.parametrize("name, wanted, unwanted", [
    ("sessions.c", "address sessions.c:25 ", "while (*name"),
    ("meter.c", "branch  meter.c:21 ", "round < 2000"),
])
def test_one_plan_leads_to_the_cause_and_leaves_out_hot_loops(res_path, tmp_path, name, wanted,
                                                              unwanted):
    loop = refine(res_path, FOLDER / name, tmp_path, INPUTS[name], ["-O2"], ["--steps", "15000"])
    assert loop.recurrences == 1
    assert wanted in loop.plan.read_text() and unwanted not in loop.plan.read_text()


@pytest.mark.parametrize("name, level, text", [
    ("formula.c", "-O2", "a+b;a+b*#;c*(d+e);f+g*h;?"), ("machine.c", "-O0", "a1dzbc2a7bc5e")],
    ids=["loops", "goto"])
def test_one_plan_takes_in_the_way_to_a_suspect(res_path, tmp_path, name, level, text):
    loop = refine(res_path, FOLDER / name, tmp_path, lambda _: text, [level],
                  ["--steps", "3000", "--from-start", "never"])
    assert loop.recurrences == 1


def test_a_write_that_is_put_down_to_getchar_does_not_end_the_loop(res_path, tmp_path):
    plan = tmp_path / "plan"
    plan.write_text("res-plan 1\nbranch label.c:22\ncall label.c:22\nbranch label.c:23\n"
                    "call label.c:24\nbranch label.c:25\ncall label.c:26\nbranch label.c:28\n"
                    "call label.c:20\n")
    crash = dump(build(res_path, FOLDER / "label.c", tmp_path, "--plan", plan), "abbaL9abbabF")
    cause = explain(res_path, crash, "--plan", plan, "--from-start", "never")["cause"]
    assert cause["grade"] == "guessed" and "branch  label.c:15 " in plan.read_text()


def test_a_plan_of_version_1_survives_an_edit(res, res_path, tmp_path):
    source, plan = tmp_path / "turnstile.c", tmp_path / "plan"
    source.write_text("\n" * 7 + (FOLDER / source.name).read_text().replace(">>= 1", ">>= 2"))
    plan.write_bytes(b"\xef\xbb\xbf" + (FOLDER / "version-1.plan").read_bytes()
                     .replace(b"\n", b"\r\n"))
    crash = Crash(source, tmp_path / "turnstile", tmp_path / "core")
    [warning] = res("cc", "--plan", plan, "-g", "-o", crash.program, source).stderr.splitlines()
    assert "turnstile.c:22 no longer matches" in warning
    dump(crash, INPUTS[source.name](Random(0)))
    assert reaches_cause(crash, explain(res_path, crash))
    said = res("synth", crash.program, crash.core, "--plan", plan, "--json").stdout
    assert json.loads(said)["plan"]["unmatched"] == ["load turnstile.c:22"]


def test_a_function_that_floods_the_ring_is_skipped_and_remarks_stay(res, res_path, tmp_path):
    source, plan = FOLDER / "churn.c", tmp_path / "plan"
    remarks = "# Ticket 17\nres-plan 1\n\n# Mine\n"
    plan.write_text(remarks)
    loop = refine(res_path, source, tmp_path, lambda _: "abz" + "abcd" * 3 + "=", ["-O0"],
                  ["--steps", "3000", "--from-start", "never"])
    assert loop.recurrences == 2 and plan.read_text().startswith(remarks)
    entries = [line.split()[:2] for line in plan.read_text()[len(remarks):].splitlines()]
    crash = Crash(source, tmp_path / "churn", tmp_path / "core")
    assert ["skip", crash.place("floods")] in entries
    places = {place for _, place in entries}
    assert not places & {crash.place("recurses"), crash.place("afterwards")}


@pytest.mark.parametrize("options", [
    ["-fno-integrated-as"], ["-static-pie"], ["-Werror", "-static-libstdc++"], ["@more"], ["--"]],
    ids=" ".join)
def test_other_options_of_the_compiler(res_path, tmp_path, options):
    (tmp_path / "more").write_text("-flto\n")
    subprocess.run([res_path, "cc", "-o", "sorter", *options, FOLDER / "sorter.c"], cwd=tmp_path,
                   check=True)
    subprocess.run([tmp_path / "sorter"], input=b"a", capture_output=True, check=True)
    assert count_edges(tmp_path / "sorter") > 0


@pytest.mark.parametrize("text, problem", [
    ("", "is not a plan"),
    ("res-plan 2\n", "is a plan of version 2"),
    ("res-plan 1\n\nbranch a.c\n", "plan:3: expected branch"),
])
def test_a_bad_plan_is_refused(res, tmp_path, text, problem):
    (tmp_path / "plan").write_text(text)
    assert problem in res("cc", "--plan", tmp_path / "plan", "-c", "a.c", status=1).stderr


def test_a_file_that_is_no_plan_is_not_overwritten(res, basket, tmp_path):
    (tmp_path / "notes").write_text("mine\n")
    said = res("synth", basket.program, basket.core, "--plan", tmp_path / "notes", status=1)
    assert "is not a plan" in said.stderr and (tmp_path / "notes").read_text() == "mine\n"


def count_edges(program):
    table = program.with_name("table")
    subprocess.run(["objcopy", "-Obinary", "-j.res_sites", program, table], check=True)
    return sum(site >> 30 == EDGE for *_, site in struct.iter_unpack("<4BiI", table.read_bytes()))


def test_each_choice_of_branches_records_fewer(res_path, tmp_path):
    profile = tmp_path / "profile"
    sorter = build(res_path, FOLDER / "sorter.c", tmp_path, "--train")
    subprocess.run([sorter.program], input=b"a", env={"RES_PROFILE": profile}, check=True)
    header, *lines = profile.read_text().splitlines()
    seen = {int(line.split(":")[1]) for line in lines}
    tainted = {int(line.split(":")[1]) for line in lines if line.startswith("input ")}
    assert header == "res-profile 1"
    assert sorter.line("input") in tainted and sorter.line("unreached") not in seen
    assert {sorter.line("fixed"), sorter.line("memory")} <= seen - tainted

    choices = [["all"], ["static"], ["combined", "--profile", profile],
               ["dynamic", "--profile", profile]]
    counts = [count_edges(build(res_path, sorter.source, tmp_path, "--branches", *choice).program)
              for choice in choices]
    assert counts == sorted(set(counts), reverse=True) and counts[-1] > 0
    stored = build(res_path, sorter.source, tmp_path, "--branches", "dynamic", "--profile",
                   FOLDER / "version-1.profile")
    assert count_edges(stored.program) == counts[-1]


def test_errors_are_the_compilers_own(res, tmp_path):
    (tmp_path / "bad.c").write_text("int main(void) { return missing; }\n")
    said = res("cc", "-c", tmp_path / "bad.c", "-o", tmp_path / "bad.o", status=1).stderr
    assert said.count("undeclared identifier 'missing'") == 1
    assert not (tmp_path / "bad.o").exists()
    assert "need --profile" in res("cc", "--branches", "dynamic", "a.c", status=2).stderr
