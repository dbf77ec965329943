"""Runs a generated program on the CPU, and judges the history that RES finds for its core."""

import subprocess
from pathlib import Path

from calibration.claims import read_claims, synthesize
from calibration.judge import Verdict, judge
from calibration.recording import Run, recorder_beside

from . import programs

STEPS = 600


def try_seed(res: Path, folder: Path, seed: int, compiler: str = "gcc") -> Verdict:
    """Leaves program.c, program, core and suffix in `folder`."""
    source, program, suffix = folder / "program.c", folder / "program", folder / "suffix"
    source.write_text(programs.source(seed))
    subprocess.run([compiler, *programs.flags(seed), "-o", program, source], check=True)
    recording = Run(recorder_beside(res), folder, program).record_crash()
    report = synthesize(res, recording, suffix, "--steps", str(STEPS))
    if not report["replayed"]:
        raise RuntimeError(f"the history does not replay: {report}")
    return judge(read_claims(res, suffix), recording.threads())
