"""res-screen."""

import gdb

from .command import Command, Options, seconds


class Screen(Command):
    """Say whether the core is the hardware's fault.
    Usage: res-screen [-timeout S] [-json]

    The verdict is hardware, with the value that went wrong; consistent, if a
    software path explains the core; or inconclusive.  It needs no history.
    $_res_verdict is set to that word, and $_res_status to the exit status of
    `res screen`: 3 for hardware, else 0.

      -timeout S  Give up after S seconds, not 10.
      -json       Report as JSON.
    """

    name = "res-screen"
    options = {"timeout": seconds, "json": None}

    def run(self, options: Options) -> None:
        # A failure must not leave the verdict on an earlier core, nor look like a clean one.
        gdb.set_convenience_variable("_res_verdict", None)
        gdb.set_convenience_variable("_res_status", 1)
        verdict = self.session.report_on_core("screen", **options)["verdict"]
        gdb.set_convenience_variable("_res_verdict", verdict)
        gdb.set_convenience_variable("_res_status", 3 if verdict == "hardware" else 0)
