"""The program and its libraries are not where the core says."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from courier import build_id, build_library, split_debug_file
from crashes import PROGRAMS, make_crash

TO_THE_CAUSE = ("res-synth", "res-goto cause", "frame")
AT_THE_CAUSE = "find_rate (zone=7)"


def test_the_program_may_be_left_out(courier, res, batch):
    assert courier.cause in res("synth", courier.core).stdout
    assert AT_THE_CAUSE in batch([courier.core], *TO_THE_CAUSE)
    assert AT_THE_CAUSE in batch([], f"core-file {courier.core}", *TO_THE_CAUSE)


def test_a_sysroot(courier, res, batch, tmp_path):
    root, suffix = tmp_path / "the root", tmp_path / "suffix"
    moved = courier.move_under(root)
    assert "or pass --sysroot" in res("synth", courier.core, status=1).stderr
    done = res("synth", courier.core, "--sysroot", root, "-o", suffix)
    assert courier.cause in done.stdout and not done.stderr
    assert AT_THE_CAUSE in batch([], f"res-load {suffix}", "res-goto cause", "frame")
    for files in ([moved / "courier", courier.core], [courier.core]):
        said = batch(["-iex", f"set sysroot {root}", *files], *TO_THE_CAUSE)
        assert AT_THE_CAUSE in said and "is missing" not in said


def test_a_mistyped_sysroot_is_named(courier, res, tmp_path):
    said = res("synth", courier.core, "--sysroot", tmp_path / "absent", "--steps", "9").stderr
    assert f"the sysroot {tmp_path}/absent is not a folder" in said


def test_the_program_shows_where_its_root_is(courier, res, tmp_path):
    """Emulation takes its files from there, such as this one, which the loader looks for."""
    moved = courier.move_under(tmp_path)
    loader = Path("/lib64/ld-linux-x86-64.so.2").resolve()
    for path in (loader, Path("/etc/ld.so.cache")):
        (copy := tmp_path / path.relative_to("/")).parent.mkdir(parents=True)
        shutil.copy(path, copy)
    done = res("synth", moved / "courier", courier.core, "--from-start", "auto")
    assert courier.cause in done.stdout and f"read {copy}" in done.stdout


def test_a_sysroot_need_not_have_the_loaders_cache(courier, res, tmp_path):
    done = res("synth", courier.core, "--sysroot", tmp_path, "--from-start", "auto", "--json")
    assert json.loads(done.stdout)["stopped_by"] == "start"


def test_a_container_that_had_no_loaders_cache(res, tmp_path):
    subprocess.run(["gcc", "-o", tmp_path / "old", PROGRAMS / "shipping.c"], check=True)
    script = "mount -t tmpfs none /etc && gdb -nx -batch -ex run -ex 'gcore core' old"
    if subprocess.run(["unshare", "--mount", "sh", "-c", script], cwd=tmp_path).returncode:
        pytest.skip("only root can make a mount namespace")
    done = res("synth", (tmp_path / "old").rename(tmp_path / "new"), tmp_path / "core",
               "--from-start", "auto")
    assert "Start:   reached" in done.stdout and "ld.so.cache" not in done.stdout


def test_the_root_of_a_running_container(courier, res, tmp_path):
    """Its library has the same path as another build on this machine."""
    script = 'mount --bind "$0" "$1" && echo mounted && read line'
    kept = shutil.copy(courier.library, tmp_path)
    build_library(courier.library, last_rate=215)
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script, kept, courier.library],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as container:
        if not container.stdout.readline():
            pytest.skip("only root can make a mount namespace")
        res("synth", courier.core, "--sysroot", f"/proc/{container.pid}/root", "-o", tmp_path / "s")
        assert courier.cause in res("why", tmp_path / "s").stdout


@pytest.mark.parametrize("folder", ["lib", "bin"])
def test_libraries_that_moved_with_the_program(res, tmp_path, folder):
    old, new = tmp_path / "old", tmp_path / "new"
    for name in ("bin", "lib"):
        (old / name).mkdir(parents=True)
    build_library(old / "lib/librates.so")
    crash = make_crash(PROGRAMS / "courier.c", ("-Wl,-z,now,-rpath,$ORIGIN/../lib",), old / "bin")
    core = crash.core.rename(tmp_path / "core")
    (old.rename(new) / "lib/librates.so").rename(new / folder / "librates.so")
    done = res("synth", new / "bin/courier", core)
    assert f"find_rate ({crash.place('cause')})" in done.stdout and not done.stderr


def test_gdbs_search_path(courier, res, batch, tmp_path):
    moved = courier.home.rename(tmp_path / "moved")
    assert courier.cause in res("synth", courier.core, "--sysroot", moved).stdout
    assert AT_THE_CAUSE in batch(
        ["-iex", f"set solib-search-path {moved}", moved / "courier", courier.core], *TO_THE_CAUSE)


def test_files_beside_the_core(courier, res, batch, tmp_path, monkeypatch):
    core = shutil.copy(courier.core, courier.home.rename(tmp_path / "report"))
    assert courier.cause in res("synth", core).stdout
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    said = batch([core], *TO_THE_CAUSE, "res-close", "show sysroot", "res-synth")
    assert AT_THE_CAUSE in said and 'system root is "target:"' in said
    assert not list(tmp_path.glob("res-*"))


def test_emulation_loads_the_library_that_was_found(res, tmp_path):
    """The loader asks for it by a link, so by another name than the core has."""
    (tmp_path / "old").mkdir()
    build_library(tmp_path / "old/librates.so.1")
    (tmp_path / "old/librates.so").symlink_to("librates.so.1")
    crash = make_crash(PROGRAMS / "shipping.c", (
        "-Wl,--no-as-needed", f"-L{tmp_path}/old", f"-Wl,-rpath,{tmp_path}/old", "-lrates"),
        tmp_path)
    (tmp_path / "old/librates.so.1").rename(tmp_path / "librates.so.1")
    report = json.loads(res("synth", crash.core, "--from-start", "auto", "--json").stdout)
    assert report["stopped_by"] == "start"


def test_a_program_that_was_replaced_while_it_ran(res, tmp_path):
    crash = make_crash(PROGRAMS / "shipping.c", (), tmp_path,
                       ("run", "shell cp shipping kept && rm shipping"))
    assert b"shipping (deleted)" in crash.core.read_bytes()
    assert crash.place("cause") in res("synth", tmp_path / "kept", crash.core).stdout
    (tmp_path / "kept").rename(crash.program)
    assert crash.place("cause") in res("synth", crash.core).stdout


@pytest.mark.parametrize("by", ["link", "build ID"])
def test_separate_debug_files(courier, res, tmp_path, by):
    for path in (courier.program, courier.library):
        name = build_id(path)
        debug_file = (courier.home / ".debug" / path.name if by == "link" else
                      tmp_path / "usr/lib/debug/.build-id" / name[:2] / f"{name[2:]}.debug")
        debug_file.parent.mkdir(parents=True, exist_ok=True)
        split_debug_file(path, debug_file)
    said = res("synth", courier.core, "--sysroot", tmp_path).stdout
    shutil.rmtree(courier.home)
    assert courier.cause in said and "main (courier.c:" in said


def test_a_debug_file_without_a_build_id_goes_by_its_checksum(res, tmp_path):
    crash = make_crash(PROGRAMS / "shipping.c", ("-Wl,--build-id=none",), tmp_path)
    split_debug_file(crash.program, debug_file := tmp_path / "shipping.debug")
    assert crash.place("cause") in res("synth", crash.core).stdout
    debug_file.write_bytes(debug_file.read_bytes() + b"\0")
    assert "shipping.c" not in res("synth", crash.core).stdout


def test_a_missing_library_is_named_and_measured(courier, res):
    courier.library.unlink()
    done = res("synth", courier.core)
    assert "librates.so is missing, so history cannot enter its " in done.stderr
    assert "main (courier.c:" in done.stdout and "find_rate" not in done.stdout


def test_a_rebuilt_library_is_refused(courier, res, batch):
    original = build_id(courier.library)
    build_library(courier.library, last_rate=215)
    both = f"has build ID {build_id(courier.library)}, the core expects {original}"
    done = res("synth", courier.core)
    assert both in done.stderr and courier.cause not in done.stdout
    said = batch([courier.program, courier.core], "res-synth", "info sharedlibrary rates")
    assert both in said and courier.cause not in said
    assert re.search(r"^ +No +/.*librates.so$", said, re.MULTILINE)
