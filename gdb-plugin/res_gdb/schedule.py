"""res-schedule."""

from .command import Command, Options, count


class Schedule(Command):
    """Show how the threads took turns, and the race or deadlock.
    Usage: res-schedule [-count N] [-json | -dot]
           res-schedule -switch | -back [-json]

    It gives a diagnosis, the newest events in a column for each thread, what
    differs in the nearest schedule that does not fail, and what the opposite
    order of each other race does.

      -count N  List the newest N events, with repeats.
      -json     Report everything as one JSON object.
      -dot      Draw the events for Graphviz.
      -switch   Replay that other schedule, which did not happen.
      -back     Return from it to the history.
    """

    name = "res-schedule"
    options = {"count": count, "json": None, "dot": None, "switch": None, "back": None}

    def run(self, options: Options) -> None:
        if "json" in options and "dot" in options:
            raise self.refuse("Give -json or -dot, not both")
        if options.keys() & {"switch", "back"} and len(options.keys() - {"json"}) > 1:
            raise self.refuse("-switch and -back go with no option but -json")
        self.session.report("schedule", **options)
