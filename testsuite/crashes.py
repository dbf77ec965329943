"""Builds the sample programs and dumps their cores."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"


@dataclass(frozen=True)
class Crash:
    source: Path
    program: Path
    core: Path

    def line(self, mark):
        """The number of the line that ends in the comment /* mark */."""
        lines = self.source.read_text().splitlines()
        [number] = [n for n, text in enumerate(lines, 1) if text.endswith(f"/* {mark} */")]
        return number

    def place(self, mark):
        return f"{self.source.name}:{self.line(mark)}"


def make_crash(source, flags, folder, commands=("run",)):
    crash = Crash(source, folder / source.stem, folder / "core")
    compiler = "g++" if source.suffix == ".cc" else "gcc"
    subprocess.run([compiler, "-g", "-pthread", *flags, "-o", crash.program, source], check=True)
    return dump_core(crash, commands)


def dump_core(crash, commands=("run",)):
    """gdb dumps the core, so that neither core_pattern nor ulimit matters."""
    script = [word for command in (*commands, "gcore core") for word in ("-ex", command)]
    dump = ["gdb", "-nx", "-batch", *script, crash.program]
    said = subprocess.run(dump, cwd=crash.core.parent, capture_output=True, text=True)
    assert crash.core.exists(), said.stdout + said.stderr
    return crash
