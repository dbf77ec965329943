"""RES in gdb: the res-* commands, which drive a res-replay process.

A package loads this into every gdb, so modules that are slow to import wait until they are used."""

from . import commands, mi, settings, window
from .session import Session

_installed = False


def install(server_path: str) -> None:
    """Adds the commands and settings to gdb, once."""
    global _installed
    if _installed:
        return
    _installed = True
    session = Session(server_path)
    settings.install(session)
    for command in commands.ALL:
        mi.Twin(command(session))
    window.install(session)
