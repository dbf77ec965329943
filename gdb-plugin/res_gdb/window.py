"""The TUI window that shows the history around the present position."""

from __future__ import annotations

import re

import gdb

from . import style, target
from .session import Session

NAME = "res"
ROW = re.compile(r"(?:=>)? *([0-9]+)  ")


class Window:
    def __init__(self, session: Session, window: gdb.TuiWindow) -> None:
        self._session, self._window = session, window
        self._shown: object = None
        self._positions: list[int] = []
        self._column = 0
        self._scrolled_to: list[int] = []
        window.title = "history"
        gdb.events.before_prompt.connect(self._follow)

    def close(self) -> None:
        gdb.events.before_prompt.disconnect(self._follow)

    def render(self) -> None:
        if self._window.is_valid():
            lines = self._lines()[-self._window.height:]
            # A line that fills the last column would be followed by an empty one.
            cut = (style.cut(line, self._column, self._window.width - 1) for line in lines)
            self._window.erase()
            self._window.write("\n".join(cut))

    def vscroll(self, rows: int) -> None:
        """Going up ends the listing at an earlier row; going down takes that back."""
        if rows > 0:
            del self._scrolled_to[-1:]
        elif self._positions:
            older = [at for at in self._positions if at > self._positions[-1]]
            self._scrolled_to += older[max(rows, -len(older)):][:1]
        self.render()

    def hscroll(self, columns: int) -> None:
        self._column = max(self._column + columns, 0)
        self.render()

    def _follow(self) -> None:
        thread = gdb.selected_thread()
        shown = (self._session.replaying, self._session.changes, style.palette(),
                 thread and thread.num)
        if shown != self._shown:
            self._shown, self._scrolled_to = shown, []
            self.render()

    def _lines(self) -> list[str]:
        self._positions = []
        if not self._session.replaying:
            return ["No history yet; run res-synth."]
        start = str(self._scrolled_to[-1]) if self._scrolled_to else None
        try:
            # One row is for the line that counts the earlier steps.
            text = self._session.ask("suffix", count=max(self._window.height - 1, 1),
                                     **{"from": start})["text"]
        except gdb.GdbError as error:
            return [str(error)]
        lines: list[str] = text.splitlines()
        rows = (ROW.match(re.sub(style.ESCAPE, "", line)) for line in lines)
        self._positions = [int(row[1]) for row in rows if row]
        return lines


def install(session: Session) -> None:
    """Adds the window and `layout res`, unless gdb was built without the TUI."""
    try:
        # The stubs ask for a method for clicks, and gdb does not.
        getattr(gdb, "register_window_type")(NAME, lambda window: Window(session, window))
        target.run(f"tui new-layout {NAME} src 1 {NAME} 1 status 0 cmd 1")
    except (AttributeError, gdb.error):
        pass
