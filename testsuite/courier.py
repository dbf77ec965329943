"""A crash whose files can be taken away: courier.c, with its cause in a library."""

import re
import shutil
import subprocess

from crashes import PROGRAMS, Crash, dump_core

SOURCE = PROGRAMS / "courier.c"


def build_library(path, last_rate=210):
    subprocess.run(["gcc", "-g", "-shared", "-fPIC", f"-DLIBRARY={last_rate}", "-o", path, SOURCE],
                   check=True)


def build_id(path):
    return re.search(r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", path],
                                                                 text=True, errors="replace"))[1]


def split_debug_file(path, debug_file):
    subprocess.run(["objcopy", "--only-keep-debug", path, debug_file], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", path],
                   check=True)


class Courier:
    def __init__(self, folder):
        self.home, self._spares = folder / "it's a \"café\"", folder / "spares"
        self.program, self.library = self.home / "courier", self.home / "librates.so"
        self.home.mkdir()
        build_library(self.library)
        subprocess.run(["gcc", "-g", "-Wl,-z,now,-rpath,$ORIGIN", "-o", self.program, SOURCE],
                       check=True)
        shutil.copytree(self.home, self._spares)
        crash = dump_core(Crash(SOURCE, self.program, folder / "core"))
        self.core = crash.core
        self.cause = f"find_rate ({crash.place('cause')}) returned NULL"

    def restore(self):
        shutil.copytree(self._spares, self.home, dirs_exist_ok=True)

    def move_under(self, root):
        """As if the core came from a container with that root.  Returns the new home."""
        moved = root / self.home.relative_to("/")
        moved.parent.mkdir(parents=True)
        return self.home.rename(moved)
