"""The recorder and the judge themselves: a judge that passed everything would prove nothing."""

import subprocess
import sys
from pathlib import Path

import pytest

from calibration.claims import Claim, Rival, Value
from calibration.judge import RSP, judge
from calibration.margins import Choice, bits_per_margin, judge_choices
from calibration.recording import (REGISTERS, ProgramEnded, Run, Step, recorder_beside,
                                   symbols)
from crashes import PROGRAMS

LWP, RAX, STACK = 7, REGISTERS.index("rax"), 0x8000


def step(pc):
    """rax is ten times the pc, and the stack was shallower the longer ago it was."""
    return Step(pc, [{RAX: 10 * pc, RSP: STACK + pc}.get(n, 0) for n in range(len(REGISTERS))])


# Newest first, as the claims are.
REAL = {LWP: [step(pc) for pc in range(1, 11)]}


def claims(text, lwp=LWP):
    """Each word is a grade's initial and a pc; a summary ends in "s"."""
    grades = {"p": "proven", "l": "likely", "g": "guessed"}
    return [Claim(position, lwp, int(word[1:].rstrip("s")), grades[word[0]], word.endswith("s"))
            for position, word in enumerate(text.split(), 1)]


@pytest.mark.parametrize("text, right, span, wrong", [
    ("p1 p2 l3", 3, 3, []),
    ("p2", 0, 0, [1]),
    ("p1 l3 l4", 1, 1, [2]),
    ("p1 p6s p7", 2, 7, []),
    ("p1 p6s p8", 1, 1, [3]),
    ("p1 g99 g98 l5 l6", 3, 6, []),
    ("p1 p2 p3 g99 p2", 3, 3, [5]),
    ("p1 g99 p77", 1, 1, [3]),
    ("p1 l99 p5 p7", 1, 1, [2, 4]),
])
def test_steps(text, right, span, wrong):
    verdict = judge(claims(text), REAL)
    assert (len(verdict.right), verdict.span) == (right, span)
    assert [claim.position for claim in verdict.wrong] == wrong


def test_values():
    first, second, third = claims("p1 p2 p3")
    verdict = judge([first._replace(values=(Value(RAX, "proven", 10),)),
                     second._replace(values=(Value(RAX, "likely", 21),)),
                     third._replace(values=(Value(RAX, "proven", 31),))], REAL)
    assert verdict.false_claims("likely") == ["rax was not 0x15 at step 2"]
    assert verdict.false_claims("proven") == ["rax was not 0x1f at step 3"]
    assert (verdict.results_recovered, verdict.results) == (1, 3)


def test_the_right_pc_in_another_frame_is_wrong():
    [claim] = claims("p1")
    assert judge([claim._replace(values=(Value(RSP, "proven", STACK),))], REAL).wrong


def test_what_is_older_than_the_recording_is_not_judged():
    verdict = judge(claims("p1 p2 p99"), {LWP: REAL[LWP][:2]})
    assert verdict.outran and len(verdict.right) == 2 and not verdict.wrong


def test_each_thread_is_held_against_its_own_steps():
    threads = {**REAL, 8: [step(21), step(22)]}
    ours, theirs = claims("p1 p2"), claims("p21 p22", lwp=8)
    verdict = judge([ours[0], *theirs, ours[1]], threads)
    assert len(verdict.right) == 4 and not verdict.wrong
    assert judge(claims("p1", lwp=8), threads).wrong


def test_choices_are_judged_up_to_the_first_wrong_guess():
    claimed = claims("p1 l2 g3 g44 g5")
    rivals = [Rival(2, 20, 7), Rival(2, 21, 6), Rival(4, 4, 0.5), Rival(5, 50, 1)]
    assert list(judge_choices(claimed, rivals, judge(claimed, REAL))) == [
        Choice(6, past_guesses=False, wrong=False), Choice(0.5, past_guesses=True, wrong=True)]


def test_the_fit_of_margins_to_odds():
    assert bits_per_margin([Choice(2, False, wrong) for wrong in [True] + 8 * [False]]) == 1.5
    assert bits_per_margin([Choice(2, False, False)]) is None


def run_of(res, folder, source, *flags):
    subprocess.run(["gcc", "-pthread", *flags, "-o", folder / "program", source], check=True)
    return Run(recorder_beside(res), folder, folder / "program")


def test_the_recorder_keeps_just_the_steps_that_completed(res_path, tmp_path):
    run = run_of(res_path, tmp_path, PROGRAMS / "counted.s", "-no-pie")
    [steps] = run.record_crash().threads().values()
    labels = symbols(run.program)
    assert [step.pc for step in reversed(steps)] == [
        labels[name] for name in "main count fill number enter again last".split()]
    assert steps[0].registers[RAX] == 39
    trap_flag = 0x100
    assert not steps[0].registers[REGISTERS.index("r11")] & trap_flag
    said = subprocess.check_output(["gdb", "-nx", "-batch", "-readnever", run.program, "core",
                                    "-ex", "output $pc"], cwd=tmp_path, text=True)
    assert "SIGSEGV" in said and said.endswith("<fault>")


def test_the_recorder_says_why_there_is_no_core(res_path, tmp_path):
    with pytest.raises(RuntimeError, match="started a thread"):
        run_of(res_path, tmp_path, PROGRAMS / "workers.c", "-Wl,-z,now").record_crash()
    with pytest.raises(ProgramEnded):
        Run(recorder_beside(res_path), tmp_path, Path("/bin/true")).record_stop(10**6, 1)
    with pytest.raises(RuntimeError, match="absent did not start"):
        Run(recorder_beside(res_path), tmp_path, tmp_path / "absent").count_syscalls()


def test_a_whole_calibration(res_path):
    said = subprocess.check_output([sys.executable, "-B", "-m", "calibration", res_path, "--only",
                                    "gzip", "--stops", "1", "--steps", "100"],
                                   cwd=PROGRAMS.parent, text=True)
    rows = [" ".join(line.split()) for line in said.splitlines()]
    assert "Cores with a wrong proven step 0 of 1 (0.0%)" in rows
    assert int(rows[1].split()[1]) > 0
