"""The commands that ask about values, and go to where they changed."""

from __future__ import annotations

import re

import gdb

from . import expressions, partial, style
from .command import Command, Options, count, expression, position
from .server import Reply
from .session import GRADES, Session


def _existing(session: Session, text: str) -> gdb.Value:
    """Unknown memory is told apart from memory that the process never had."""
    session.require_history()
    value = expressions.evaluate(session, text)
    if value.address is not None and not session.is_mapped(int(value.address)):
        raise gdb.GdbError(f"Cannot access memory at address {int(value.address):#x}")
    return value


class Goto(Command):
    """Go to a position in the history.
    Usage: res-goto [-json] POSITION

    POSITION counts the steps back from the core, which is 0; or it is one of:
      failure  The instruction that faulted, or the program's call that did.
      cause    The step that res-why names as the cause.

      -json  Report the place as JSON.
    """

    name = "res-goto"
    options = {"json": None}
    operand = position

    def run(self, options: Options) -> None:
        reply = self.session.report("goto", position=options.pop("operand"), **options)
        if "json" in options:
            self.session.write_json(reply["place"])


class Rwset(Command):
    """List what the history read and wrote, with the values before and after.
    Usage: res-rwset [-from POSITION] [-to POSITION] [-all] [-count N] [-json]
           res-rwset -call POSITION [-all] [-count N] [-json]

    Each row is a variable, a field or a run of elements, with the position of its
    last write, or else of its last read.  What other threads use is marked as shared.

      -from POSITION  One end of the range; by default the start of the history.
      -to POSITION    Its other end; by default the core.
      -call POSITION  Only the call that is running at POSITION.
      -all            Also the variables of calls that have returned, saved
                      registers, and the C library's own data.
      -count N        List N rows, not 20.
      -json           One JSON object for each row, and by default all of them.
    """

    name = "res-rwset"
    options = {"from": position, "to": position, "call": position, "all": None, "count": count,
               "json": None}

    def run(self, options: Options) -> None:
        if "call" in options and options.keys() & {"from", "to"}:
            raise self.refuse("Give -call or a range, not both")
        self.session.report("rwset", inside=options.pop("call", None), **options)


class Last(Command):
    """Go back to the previous change of a value.
    Usage: res-last [-json] EXPR

    EXPR is something in memory, a local variable or a general register.  The
    replay stops just before the step that changed it; repeat the command to go to
    the change before that.

      -json  Report as JSON.
    """

    name = "res-last"
    repeats = True
    options = {"json": None}
    operand = expression

    def run(self, options: Options) -> None:
        text = options.pop("operand")
        value = _existing(self.session, text)
        memory = expressions.lvalue(text, value) if value.address is not None else None
        after = partial.text_of(value) if memory else None
        reply = self.session.ask("last", **(memory.encode() if memory else self._register(text)))
        if "place" not in reply:
            self._say_unchanged(text, value, reply, "json" in options)
            return
        self.session.jump(reply, quietly="json" in options)
        if memory:
            reply.update(before=partial.text_of(memory.read()), after=after)
        self._say_changed(text, reply, "json" in options)

    def _register(self, text: str) -> dict[str, object]:
        if register := re.fullmatch(r"\$(?:[re]([a-z]{2})|([sf]p)|r([0-9]+)d?)", text):
            return {"register": "r" + register[register.lastindex or 0].replace("fp", "bp")}
        if text.isidentifier():
            return {"variable": text, "function": gdb.selected_frame().name(),
                    "frame": expressions.frames_below()}
        raise self.refuse(f"{text} is not in memory, a local variable or a general register")

    def _say_unchanged(self, text: str, value: gdb.Value, reply: Reply, as_json: bool) -> None:
        if as_json:
            self.session.write_json({"outcome": reply["outcome"]})
        elif reply["outcome"] == "entry":
            gdb.write(f"The history shows no change of {text} since its function was entered.\n")
        else:
            further = f"-follow {text}" if value.address is not None else "-steps N"
            gdb.write(f"The history shows no earlier change of {text}; "
                      f"res-synth {further} looks further back.\n")

    def _say_changed(self, text: str, reply: Reply, as_json: bool) -> None:
        values = {when: None if reply[when] == partial.UNKNOWN else reply[when]
                  for when in ("before", "after")}
        if as_json:
            self.session.write_json({"outcome": reply["outcome"], **reply["place"], **values})
            return
        before, after = (partial.marked(shown or partial.UNKNOWN) for shown in values.values())
        verb = "changes" if reply["outcome"] == "changed" else "may change"
        gdb.write(f"The next step {verb} {style.styled('variable', text)}: {before} -> {after}  "
                  f"{_grade_mark(reply['place']['grade'])}\n")


def _grade_mark(grade: str) -> str:
    return style.styled("highlight" if grade == "guessed" else "metadata", f"[{grade}]")


class Print(Command):
    """Print a value with its grade, even if only some of its members are known.
    Usage: res-print [-json] EXPR

    Where print says "Cannot access memory" for a whole struct or array, this
    shows what is known of it, and <unknown> for the rest.

      -json  Report as JSON.
    """

    name = "res-print"
    options = {"json": None}
    operand = expression

    def run(self, options: Options) -> None:
        text = options["operand"]
        value = _existing(self.session, text)
        shown, kind = partial.text_of(value), str(value.type)
        data = partial.Reading().data(value) if "json" in options else None
        grade = self._grade(text, shown)
        if "json" in options:
            self.session.write_json({"type": kind, "text": shown, "value": data, "grade": grade})
        elif shown == partial.UNKNOWN:
            gdb.write(partial.marked(shown) + "\n")
        else:
            gdb.write(f"{partial.marked(shown)}  {_grade_mark(grade)}\n")

    def _grade(self, text: str, shown: str) -> str:
        """The best grade of values with which it looks the same, and no better than the step."""
        step = GRADES.index(self.session.ask("probe")["grade"])
        worst = GRADES.index(self.session.values)
        for grade in GRADES[step:worst]:
            with self.session.showing(grade):
                try:
                    if partial.text_of(expressions.evaluate(self.session, text)) == shown:
                        return grade
                except gdb.GdbError:
                    pass  # With fewer values, it cannot even be evaluated.
        return GRADES[max(step, worst)]
