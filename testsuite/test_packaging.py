"""The man page, bash completion, res doctor, and the plugin as a package links it in."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent


@pytest.fixture
def options(res):
    """The long options of each command but gdb."""
    names = set(re.findall(r"^  res (\w+)", res("--help").stdout, re.MULTILINE)) - {"gdb"}
    return {name: set(re.findall(r"^  (?:-\w, )?(--[-\w]+)", res(name, "--help").stdout, re.M))
            for name in names}


def complete(res_path, *words):
    script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _res "$1" "${!#}"; '
              'echo "${COMPREPLY[@]}"')
    return set(subprocess.check_output(
        ["bash", "-c", script, SOURCE / "packaging/res.bash", res_path, *words], text=True).split())


def test_the_man_page_has_every_command_and_option(res_path, options):
    page = (res_path.parent / "res.1").read_text().replace("\\-", "-")
    sections = {text.split()[0]: text for text in page.split("\n.SS res ")[1:]}
    assert sections.keys() == {"gdb", *options}
    for name, listed in options.items():
        assert set(re.findall(r"^\.B .*?(--[-\w]+)", sections[name], re.M)) == listed - {"--help"}


def test_completion_offers_every_command_and_option(res_path, options):
    assert complete(res_path, "") == {"gdb", "--help", "--version", *options}
    for name, listed in options.items():
        assert complete(res_path, name, "--") == listed
    assert complete(res_path, "synth", "program", "--ti") == {"--timeout"}
    assert complete(res_path, "synth", "pro") == set()


def test_the_doctor_passes_this_machine(res):
    said = res("doctor").stdout
    assert re.findall(r"^ok +(\w+)", said, re.MULTILINE)[:3] == ["gdb", "Python", "plugin"]
    assert re.search(r"^\w+ +cores ", said, re.MULTILINE)
    assert "expected no arguments" in res("doctor", "core", status=2).stderr


@pytest.mark.parametrize("script, problem", [
    (None, "gdb .*install gdb 13"),
    ("echo 12.1", "gdb +12.1 is too old"),
    ('case $4 in python*) echo 3.9;; *) echo 13.1;; esac', "Python +3.9 is too old"),
    ('case $4 in python*) echo No scripting. >&2; exit 1;; *) echo 14.2;; esac',
     "Python +No scripting.*built with Python"),
    ('case $1 in -ix) echo Undefined command. >&2; exit 1;; *) echo 13.1;; esac',
     "plugin +Undefined command"),
])
def test_the_doctor_names_what_gdb_lacks(res, tmp_path, monkeypatch, script, problem):
    if script:
        (tmp_path / "gdb").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "gdb").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    said = res("doctor", status=1).stdout
    assert re.match(f"problem +{problem}", said[said.index("problem"):])
    assert " cores " in said


def test_loading_the_plugin_imports_nothing_slow(res_path):
    def imported(*command):
        return set(subprocess.check_output(
            [*command, "-nx", "-batch", "-ex", "python import sys; print(*sys.modules)"],
            text=True).split())

    added = imported(res_path, "gdb") - imported("gdb")
    assert "res_gdb" in added
    assert not added & {"dataclasses", "difflib", "inspect", "socket", "subprocess", "tempfile"}


def test_plain_gdb_loads_the_plugin_through_a_link(res_path, basket, tmp_path):
    home, link = tmp_path / "libexec", tmp_path / "res.py"
    shutil.copytree(SOURCE / "gdb-plugin/res_gdb", home / "res_gdb")
    for name in ("res-gdb.py", "res-replay"):
        shutil.copy(res_path.parent / "gdb-plugin" / name, home)
    link.symlink_to(home / "res-gdb.py")
    said = subprocess.run(["gdb", "-nx", "-batch", "-ix", link, basket.program, basket.core,
                           "-ex", "res-synth -steps 20",
                           "-x", res_path.parent / "gdb-plugin/res-gdb.py"],
                          capture_output=True, text=True)
    assert "History: 20 steps" in said.stdout
    assert f"already loaded RES from {home}" in said.stderr
