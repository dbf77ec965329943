"""The settings under `set res` and `show res`."""

import gdb

from .command import help_text
from .session import GRADES, Session


class SetPrefix(gdb.Command):
    """Change how RES shows a history."""

    def __init__(self) -> None:
        super().__init__("set res", gdb.COMMAND_RUNNING, gdb.COMPLETE_NONE, True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        raise gdb.GdbError("set res needs the name of a setting; see help set res.")


class ShowPrefix(gdb.Command):
    """Show how RES shows a history."""

    def __init__(self) -> None:
        super().__init__("show res", gdb.COMMAND_RUNNING, gdb.COMPLETE_NONE, True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError(f"RES has no setting {argument}; see help show res.")
        gdb.execute("show res values")


class Values(gdb.Parameter):
    """Values of a worse grade show as unavailable or unreadable.

    proven   Only what holds in every execution that ends in this core.
    likely   Also the best-supported reading.  This is the default.
    guessed  Also values that rest on one of several paths that fit equally.
    """

    set_doc = "Set the worst grade of value that gdb is shown in a history."
    show_doc = "Show the worst grade of value that gdb is shown in a history."

    def __init__(self, session: Session) -> None:
        self.__doc__ = help_text(self.__doc__)
        super().__init__("res values", gdb.COMMAND_RUNNING, gdb.PARAM_ENUM, GRADES)
        self.value = "likely"
        self._session = session

    def get_set_string(self) -> str:
        self._session.show_values(str(self.value))
        return ""

    def get_show_string(self, svalue: str) -> str:
        return f"The worst grade of value that is shown is {svalue}."


def install(session: Session) -> None:
    SetPrefix()
    ShowPrefix()
    Values(session)
