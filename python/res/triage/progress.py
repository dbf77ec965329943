"""A progress bar on standard error, if that is a terminal."""

import shutil
import sys
import time

REDRAW_SECONDS = 0.1
BAR_WIDTH = 24


class Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._done = 0
        self._shown = sys.stderr.isatty() and total > 0
        self._started = self._drawn = time.monotonic()

    def __enter__(self) -> "Progress":
        self._draw(0)
        return self

    def __exit__(self, *exception: object) -> None:
        self._write("")

    def _write(self, text: str) -> None:
        if self._shown:
            # A line that wraps could not be drawn over.
            print(f"\r{text[:shutil.get_terminal_size().columns - 1]}\033[K", end="",
                  file=sys.stderr, flush=True)

    def _draw(self, cached: int) -> None:
        self._drawn = time.monotonic()
        bar = "#" * (BAR_WIDTH * self._done // max(self._total, 1))
        text = f"[{bar:-<{BAR_WIDTH}}] {self._done:,} of {self._total:,}"
        if self._done > cached:
            rate = (self._drawn - self._started) / (self._done - cached)
            text += ", {}:{:02} left".format(*divmod(round(rate * (self._total - self._done)), 60))
        self._write(text)

    def advance(self, cached: int) -> None:
        """Counts one more.  `cached` of all so far took no time."""
        self._done += 1
        if time.monotonic() - self._drawn >= REDRAW_SECONDS:
            self._draw(cached)
