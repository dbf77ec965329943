"""Names in a core are only ever text, and what they lead to is only ever read if it is a file."""

import os
import stat
import subprocess

import pytest

from calibration.recording import Run, recorder_beside
from crashes import PROGRAMS, Crash

# Each would make a file, in the folder that the test runs in, if a shell or gdb ran it.
TRAPS = ["$(touch ran) `touch ran`;touch ran;'\"|touch ran|\\ %s%n",
         "x\nshell touch ran\n\x1b]0;title\x07"]
GIVE_UP_SECONDS = 60


def crash_with(res_path, folder, program, library, data):
    source = PROGRAMS / "mapper.c"
    subprocess.run(["gcc", "-g", "-shared", "-fPIC", "-DLIBRARY", "-o", library, source],
                   check=True)
    subprocess.run(["gcc", "-g", "-Wl,-z,now", "-o", program, source], check=True)
    data.write_text("data")
    # Stepping begins after the last system call, since the loader takes long.
    run = Run(recorder_beside(res_path), folder, program, [str(library), str(data)])
    return Crash(source, program, run.record_stop(run.count_syscalls(), 10**6).core)


@pytest.fixture
def ask(res_path, tmp_path):
    def run(*arguments):
        done = subprocess.run([res_path, *arguments], cwd=tmp_path, input="", capture_output=True,
                              text=True, timeout=GIVE_UP_SECONDS)
        assert not (tmp_path / "ran").exists()
        return done.stdout + done.stderr
    return run


@pytest.mark.parametrize("trap", TRAPS, ids=["shell", "newline"])
def test_a_name_is_never_run(res_path, tmp_path, ask, trap):
    # The recorder takes names from /proc, which escapes a newline.  A kernel's core does not.
    plain = "_" * len(trap)
    core = crash_with(res_path, tmp_path, *(tmp_path / f"{plain}.{end}" for end in "pld")).core
    core.write_bytes(core.read_bytes().replace(f"/{plain}.".encode(), f"/{trap}.".encode()))
    program, *_ = [(tmp_path / f"{plain}.{end}").rename(tmp_path / f"{trap}.{end}")
                   for end in "pld"]
    said = ask("synth", program, core, "--steps", "20", "-o", "suffix")
    said += "".join(ask(command, "suffix") for command in ("why", "suffix", "rwset", "trace"))
    assert "first_of" in said and "\x1b" not in said

    commands = ["res-why", "res-suffix", "reverse-stepi", "info proc mappings", "res-close"]
    script = [word for command in commands for word in ("-ex", command)]
    gdb = ["gdb", "-nx", "-batch"]
    assert "History: " in ask(*gdb, program, core, "-ex", "res-synth -steps 20", *script)
    # Here it is the plugin that tells gdb the program's name.
    expected = "History: " if trap.isprintable() else "give the file a plainer name"
    assert expected in ask(*gdb, "-ex", "res-load suffix", *script)


def make_device(path):
    """One that never ends, as /dev/zero."""
    try:
        os.mknod(path, stat.S_IFCHR | 0o600, os.makedev(1, 5))
    except PermissionError:
        pytest.skip("only root can make a device")


@pytest.mark.parametrize("make", [os.mkfifo, make_device, os.mkdir])
def test_a_special_file_is_not_opened(res_path, tmp_path, ask, make):
    library, data = tmp_path / "library.so", tmp_path / "data"
    crash = crash_with(res_path, tmp_path, tmp_path / "program", library, data)
    assert "History: " in ask("synth", crash.program, crash.core, "--steps", "20", "-o", "suffix")
    for path in (library, data):
        path.unlink()
        make(path)
    said = ask("synth", crash.program, crash.core, "--steps", "20")
    assert f"warning: {library} " in said
    assert str(library) in ask("why", "suffix")
    if make is not os.mkdir:
        for words in ((crash.program, crash.core), ("-ex", "res-load suffix")):
            assert "would hang gdb" in ask("gdb", "-nx", "-batch", *words)
    for words in (("synth", library, crash.core), ("synth", crash.program, data), ("why", data)):
        assert "not a regular file" in ask(*words).lower()
