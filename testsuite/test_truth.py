"""Histories through hard passages, held against what the CPU really did."""

import json
import subprocess

import pytest

from calibration.claims import read_claims, synthesize
from calibration.judge import judge
from calibration.recording import Run, recorder_beside, symbols
from crashes import PROGRAMS, Crash

# Each program has a line marked "before", on the far side of its passage from the crash.
PASSAGES = {
    "longjmp": ["longjmp.c"],
    "siglongjmp out of a handler": ["siglongjmp.c"],
    "signal raised again, on return": ["reraise.c"],
    "signal raised again, at once": ["reraise.c", "-DFLAGS=SA_NODEFER"],
    "crash in a handler": ["in_handler.c"],
    "stack overflow": ["recursion.c"],
    "smashed return address": ["smashed.c", "-fno-stack-protector"],
    "smashed canary": ["smashed.c", "-fstack-protector-strong"],
    "malloc and free": ["heap.c"],
    "lazy binding": ["binding.c", "-Wl,-z,lazy"],
    "the first of many calls": ["first_call.c", "-Wl,-z,lazy"],
    "a local that a callee changed": ["grown.c"],
    "read": ["read.c"],
    "data that was made read-only": ["sealed.c", "-DQUALIFIER="],
    "a constant that was patched": ["sealed.c", "-DQUALIFIER=const"],
    "jump table": ["table.c"],
    "tail calls": ["tail.c"],
    "tail call from main": ["main_tail.c"],
    "wild jump": ["wild.c"],
    "a callee that moves its frame": ["moved_frame.c"],
    "one that has returned": ["moved_frame.c", "-DRETURNS"],
}
# The history crosses these in one summary.
UNWINDINGS = {
    "caught exception": ["caught.cc"],
}
LEVELS = ["-O0", "-O2"]


class Trial:
    """A program's recorded crash, and the verdict on the history that RES finds for it."""

    def __init__(self, res, folder, name, *flags):
        source = PROGRAMS / "passages" / name
        self.crash = Crash(source, folder / source.stem, folder / "core")
        compiler = "g++" if source.suffix == ".cc" else "gcc"
        subprocess.run([compiler, "-g", "-Wl,-z,now", *flags, "-o", self.crash.program, source],
                       check=True)
        recording = Run(recorder_beside(res), folder, self.crash.program).record_crash()
        threads = recording.threads()
        [self.real] = threads.values()
        self.report = synthesize(res, recording, folder / "suffix", "--steps", "100000")
        self.claims = read_claims(res, folder / "suffix")
        self.verdict = judge(self.claims, threads)

    def places(self, claims):
        """The source lines of those that lie in the program."""
        bias = self.real[-1].pc - symbols(self.crash.program)["main"]
        addresses = "".join(f"{pc - bias:x}\n" for pc in {claim.pc for claim in claims})
        return subprocess.check_output(["addr2line", "-s", "-e", self.crash.program],
                                       input=addresses, text=True).split()


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("passage", PASSAGES)
def test_history_is_true_and_gets_past(res_path, tmp_path, passage, level):
    trial = Trial(res_path, tmp_path, *PASSAGES[passage], level)
    verdict = trial.verdict
    assert verdict.false_claims("proven") == []
    assert trial.report["replayed"]
    assert not verdict.outran
    assert [claim for claim in verdict.wrong if claim.grade == "likely"] == []
    assert trial.crash.place("before") in trial.places(verdict.right), trial.report


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("passage", UNWINDINGS)
def test_nothing_proven_is_false_across_an_unwinding(res_path, tmp_path, passage, level):
    trial = Trial(res_path, tmp_path, *UNWINDINGS[passage], level)
    assert trial.verdict.false_claims("proven") == []
    assert trial.report["replayed"]
    assert trial.claims[-1].pc == trial.real[-1].pc
    assert [claim for claim in trial.verdict.wrong if claim.grade == "likely"] == []


@pytest.mark.parametrize("level", LEVELS)
def test_a_long_loop_has_every_round(res_path, tmp_path, level):
    trial = Trial(res_path, tmp_path, "loop.c", level)
    assert [claim.pc for claim in trial.verdict.right] == [step.pc for step in trial.real]
    assert trial.verdict.wrong_values == []


def test_a_rival_that_was_merged_away_still_counts(res_path, tmp_path):
    verdict = Trial(res_path, tmp_path, "expired.cc", "-O0").verdict
    assert verdict.wrong == []
    assert len(verdict.right) > 700


@pytest.mark.parametrize("level", LEVELS)
def test_loops_around_a_summarised_allocator(res, res_path, tmp_path, level):
    trial = Trial(res_path, tmp_path, "churn.c", level)
    assert "passes" in trial.report
    assert trial.verdict.false_claims("proven") == []
    assert [claim for claim in trial.verdict.wrong if claim.grade == "likely"] == []
    why = json.loads(res("why", tmp_path / "suffix", "--json").stdout)
    assert why["cause"]["line"] == trial.crash.line("cause")
