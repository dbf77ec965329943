"""Prints each figure as soon as it is known, beside the bound that it must keep."""


class Table:
    def __init__(self):
        self.misses = []

    def heading(self, text):
        print(f"\n{text}", flush=True)

    def row(self, name, value, unit, detail="", at_most=None, at_least=None):
        bound = ""
        if at_most is not None or at_least is not None:
            holds = value <= at_most if at_least is None else value >= at_least
            bound = f"<= {at_most:g}" if at_least is None else f">= {at_least:g}"
            if not holds:
                bound += " MISSED"
                self.misses.append(name)
        digits = 0 if value >= 100 else 1 if value >= 10 else 2
        print(f"  {name:<40}{value:>10,.{digits}f} {unit:<3} {bound:<14}{detail}".rstrip(),
              flush=True)
