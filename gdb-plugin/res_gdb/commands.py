"""The res-* commands.  Each docstring is the command's help."""

import gdb

from . import expressions, target
from .command import Command, Options, count, expression, number, path, position, seconds
from .could import Could
from .questions import Goto, Last, Print, Rwset
from .schedule import Schedule
from .screen import Screen
from .server import encode_path
from .why import Why


class Synth(Command):
    """Work out the steps that led to the core, and replay them.
    Usage: res-synth [-timeout S] [-steps N] [-follow EXPR] [-inputs DIR]
                     [-from-start auto|never] [-preemptions N] [-json]

    Afterwards reverse-step, reverse-continue, watch, bt and the rest work as on
    a recording, and continue ends at the core.  Without a limit, the search stops
    soon after the origin of the failing value, and after 10 seconds at most.
    Ctrl-C keeps what it has.  Run again, it extends the history.  A short run is
    emulated from its start, and if that ends in the core, all of it is the history.

      -timeout S    Go as far back as S seconds allow.
      -steps N      Go up to N steps further back.
      -follow EXPR  Look for the last write to EXPR, which must be in memory.
      -inputs DIR   Find the files that the program read in DIR, not by the core.
      -from-start never
                    Do not emulate from the start.
      -preemptions N
                    Let threads be preempted up to N times, not 8.
      -json         Report as JSON.
    """

    name = "res-synth"
    options = {"timeout": seconds, "steps": count, "follow": expression, "inputs": path,
               "from-start": str, "preemptions": number, "json": None}

    def run(self, options: Options) -> None:
        if text := options.get("follow"):
            value = expressions.evaluate(self.session, text)
            if value.address is None:
                raise self.refuse(f"-follow needs something in memory, which {text} is not")
            options["follow"] = expressions.extent(value)
        if "inputs" in options:
            options["inputs"] = encode_path(options["inputs"])
        is_first = not self.session.replaying
        self.session.make_history("synth", **options)
        if is_first and "json" not in options:
            gdb.write("Step back with reverse-step, reverse-next or reverse-continue; "
                      "res-why explains any value.\n")


class Suffix(Command):
    """Show the history around the current position, or the other paths that fit.
    Usage: res-suffix [-instructions | -alternatives] [-from POSITION] [-count N] [-json]
           res-suffix -switch NUMBER [-json]

    The history is a tree of calls, loops and source lines, oldest first, with most
    detail near the current position.  A row marked + is folded; -from or res-goto
    with its position opens it.  A position counts the steps back from the core.
    Each thread has a tree of its own, and that of the selected one comes last.

      -instructions   One row for each step.
      -alternatives   The other paths that fit the core, and where each differs.
      -from POSITION  List back from POSITION, in the thread that runs there.
      -count N        List N rows, not 20.
      -switch NUMBER  Take that alternative, and go to where it differs.
      -json           One JSON object for each row.
    """

    name = "res-suffix"
    options = {"instructions": None, "alternatives": None, "from": position, "count": count,
               "switch": count, "json": None}

    def run(self, options: Options) -> None:
        if "switch" in options:
            if options.keys() - {"switch", "json"}:
                raise self.refuse("-switch goes with no option but -json")
            self.session.report("switch", number=options.pop("switch"), **options)
        elif {"instructions", "alternatives"} <= options.keys():
            raise self.refuse("Give -instructions or -alternatives, not both")
        else:
            call = "alternatives" if "alternatives" in options else "suffix"
            self.session.report(call, **options)


class Save(Command):
    """Save the history in a file, for res-load or `res trace`.
    Usage: res-save FILE

    The file names the program and the core, but does not contain them.
    """

    name = "res-save"
    operand = path

    def run(self, options: Options) -> None:
        self.session.report("save", file=encode_path(options["operand"]))


class Plan(Command):
    """Say what to record, so that the next core of this crash leads to its cause.
    Usage: res-plan [-json] FILE

    Adds to the plan in FILE, or makes one.  Rebuild with `res cc --plan FILE`.

      -json  Report as JSON.
    """

    name = "res-plan"
    options = {"json": None}
    operand = path

    def run(self, options: Options) -> None:
        self.session.report("plan", file=encode_path(options.pop("operand")), **options)


class Load(Command):
    """Replay a history that res-save or `res synth -o` has saved.
    Usage: res-load [-json] FILE

    It must belong to the core that is open.  If none is, this opens the program
    and the core that FILE names.

      -json  Report as JSON.
    """

    name = "res-load"
    options = {"json": None}
    operand = path

    def run(self, options: Options) -> None:
        file = options.pop("operand")
        if target.connection() is None:
            self.session.open_files_of(file)
        self.session.make_history("load", file=encode_path(file), **options)


class Close(Command):
    """Drop the history, and go back to the plain core.
    Usage: res-close
    """

    name = "res-close"

    def run(self, options: Options) -> None:
        if not self.session.replaying:
            raise gdb.GdbError("There is no history to close.")
        self.session.close()
        gdb.execute("frame")


ALL = (Synth, Why, Suffix, Rwset, Last, Goto, Print, Could, Schedule,
       Screen, Plan, Save, Load, Close)
