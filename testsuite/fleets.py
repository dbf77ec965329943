"""Folders of cores from depot.c, for triage."""

import itertools
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from crashes import PROGRAMS

SOURCE = PROGRAMS / "depot.c"
# A core's name is its arguments: a letter for the bug, and a digit for the place of the crash.
BUGS = [{"p0", "p1"}, {"b0", "b1"}, {"d2", "d3"}, {"s2", "s3"}]
VARIANTS = sorted(set().union(*BUGS))
# What the overflow copies, and so what the core says.
TEXT = "12345678<b>&\033[31m"


@dataclass(frozen=True)
class Fleet:
    program: Path
    cores: Path

    @property
    def cache(self):
        return self.cores.with_name("cache")


def make_fleet(folder, variants, *flags, source=SOURCE, name="depot"):
    """gdb dumps the cores, with addresses randomised."""
    fleet = Fleet(folder / name, folder / "cores")
    fleet.cores.mkdir(parents=True)
    subprocess.run(["gcc", "-g", "-Wl,-z,now", *flags, "-o", fleet.program, source], check=True)
    commands = ["set disable-randomization off", "set auto-solib-add off"]
    # gdb's cores lack the AVX-512 registers, so the evidence would depend on this machine's CPU.
    commands.append("set environment GLIBC_TUNABLES glibc.cpu.hwcaps=-AVX512VL,-AVX512F")
    for variant in variants:
        commands += [f"run {variant[0]} {variant[1]} {shlex.quote(TEXT)}", f"gcore {variant}"]
    said = subprocess.run(["gdb", "-nx", "-batch", fleet.program,
                           *(word for command in commands for word in ("-ex", command))],
                          cwd=fleet.cores, capture_output=True, text=True)
    assert all((fleet.cores / name).exists() for name in variants), said.stdout + said.stderr
    return fleet


def groups(report):
    """The names of each bucket's cores."""
    return sorted(sorted(Path(core).name for core in bucket["cores"])
                  for bucket in report["buckets"])


def multiply(cores, folder, count):
    """Hard links, which triage takes for different cores."""
    folder.mkdir()
    for number, core in zip(range(count), itertools.cycle(cores)):
        (folder / f"{core.name}-{number}").hardlink_to(core)
    return folder
