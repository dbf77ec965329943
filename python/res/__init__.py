"""Reverse debugging from a core dump alone.

    history = res.synthesize("./server", "core")
    print(history.why().cause)

This runs the `res` command, which must be on the PATH or be named by $RES.
"""

from .command import Error
from .history import History, Position, load, synthesize
from .records import (Access, Answer, Argument, Change, Code, Exclusion, Explanation,
                      Exploitability, Grade, Input, Intruder, Link, Node, Overview, Place,
                      Preemption, Step, Value)
from .screening import Finding, Screening, screen
from .schedule import Schedule

__all__ = ["Access", "Answer", "Argument", "Change", "Code", "Error", "Exclusion", "Explanation",
           "Exploitability", "Grade", "History", "Input", "Intruder", "Link", "Node", "Overview",
           "Place", "Position", "Preemption", "Schedule", "Step", "Value", "load", "synthesize"]
__all__ += ["Finding", "Screening", "screen"]
