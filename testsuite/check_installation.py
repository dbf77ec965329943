"""For `make installcheck`, which says in the environment where everything went."""

import os
import shlex
import subprocess
from pathlib import Path

PREFIX = Path(os.environ["RES_PREFIX"])
LIBRARIES = Path(os.environ["RES_LIBDIR"])
TREES = os.environ["RES_TREES"].split(":")
CLIENT = """
#include <res.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
    ResSession *session = res_session_open(words[1], words[2], NULL, NULL);
    printf("%d\\n", (int)res_session_synthesize(session, 0, 20));
    res_session_free(session);
}
"""


def output(*command, **environment):
    return subprocess.check_output(command, text=True, env={**os.environ, **environment})


def test_the_doctor_is_content(res):
    assert "res gdb knows res-synth" in res("doctor").stdout


def test_a_client_builds_with_pkg_config(basket, tmp_path):
    (tmp_path / "client.c").write_text(CLIENT)
    flags = output("pkg-config", "--cflags", "--libs", "libres",
                   PKG_CONFIG_PATH=str(LIBRARIES / "pkgconfig"))
    output(*shlex.split(os.environ["CC"]), "-o", tmp_path / "client", tmp_path / "client.c",
           *shlex.split(flags))
    assert output(tmp_path / "client", basket.program, basket.core,
                  LD_LIBRARY_PATH=str(LIBRARIES)) == "20\n"


def test_triage_finds_its_package(res, basket, tmp_path):
    page = tmp_path / "page.html"
    assert "1 core: 1 bucket" in res("triage", "--no-cache", "--html", page, basket.core).stdout
    assert "<style>:root" in page.read_text()


def test_the_manual_and_the_completion_are_there():
    assert ".SS res synth" in (PREFIX / "share/man/man1/res.1").read_text()
    assert "# Building" in (PREFIX / "share/doc/res/building.md").read_text()
    assert "complete " in (PREFIX / "share/bash-completion/completions/res").read_text()


def test_nothing_points_at_the_source_or_the_build(res_path, tmp_path):
    files = [res_path, *LIBRARIES.glob("libres.*"), LIBRARIES / "pkgconfig/libres.pc",
             *(path for path in (PREFIX / "libexec/res").rglob("*") if path.is_file())]
    for path in files:
        content = path.read_bytes()
        if content.startswith(b"\x7fELF"):
            # Debug information is meant to name the source.
            output("strip", "-o", tmp_path / "stripped", path)
            content = (tmp_path / "stripped").read_bytes()
        # The prefix may itself lie in one of the trees.
        content = content.replace(bytes(PREFIX), b"")
        assert [tree for tree in TREES if os.fsencode(tree) in content] == [], path
