"""Makes gdb read the same files for the libraries as the history was made with.

The server finds files that gdb would not, such as those beside the core or from debuginfod, and
refuses other builds, which gdb would take."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import gdb

from . import target
from .server import Reply, decode_path

DEBUG_FOLDER = "/usr/lib/debug"


class Library(NamedTuple):
    name: str  # as the loader has it, and gdb looks for it
    path: str | None


def listed_in(reply: Reply) -> list[Library]:
    return [Library(decode_path(name), path and decode_path(path))
            for name, path in reply["libraries"]]


def adopt_sysroot(libraries: list[Library]) -> None:
    """Sets the sysroot that the files lie under, if the user has set none."""
    # /lib is often a link to /usr/lib, and the file then has the longer path.
    roots = [library.path.removesuffix(name) for library in libraries
             for name in (library.name, "/usr" + library.name)
             if library.path and name.startswith("/") and library.path.endswith(name)
             and os.path.exists(library.path.removesuffix(name) + library.name)]
    roots = [root for root in roots if root and root != "/usr"]
    if roots and not target.sysroot():
        target.set_sysroot(min(roots, key=len))


def _gdb_agrees(library: Library) -> bool:
    folders = filter(None, str(gdb.parameter("solib-search-path") or "").split(":"))
    places = [target.sysroot() + library.name if os.path.isabs(library.name) else library.name,
              *(os.path.join(folder, os.path.basename(library.name)) for folder in folders)]
    found = next((os.path.realpath(place) for place in places if os.path.exists(place)), None)
    return found == (library.path and os.path.realpath(library.path))


def _add_link(root: str, name: str, path: str) -> None:
    """A name that could lead out of the root is cut to its last part, which gdb also tries."""
    is_plain = os.path.isabs(name) and os.path.normpath(name) == name
    link = f"{root}/{name if is_plain else os.path.basename(name)}"
    # A damaged core may have two names that clash.
    with suppress(OSError):
        os.makedirs(os.path.dirname(link), exist_ok=True)
        os.symlink(path, link)


@contextmanager
def search_settings(libraries: list[Library]) -> Iterator[dict[str, str]]:
    """The settings under which gdb finds just these files."""
    import tempfile

    if all(map(_gdb_agrees, libraries)):
        yield {"sysroot": target.sysroot()}
        return
    with tempfile.TemporaryDirectory(prefix="res-") as root:
        for library in libraries:
            if library.path:
                _add_link(root, library.name, library.path)
        # Last, so that no other link is made through this one.
        _add_link(root, DEBUG_FOLDER, os.path.abspath(target.sysroot() + DEBUG_FOLDER))
        yield {"sysroot": root, "solib-search-path": root}
