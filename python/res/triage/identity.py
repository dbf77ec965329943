"""A bucket's id.  Users keep these in rules and bug trackers, so what goes into one is fixed."""

import hashlib
import json
import os
import re

from .findings import Finding, Place

ID_DIGITS = 12
STACK_DEPTH = 3


def _bare_name(function: str) -> str:
    """Without template arguments, and without unnamed namespaces, which an inlined copy lacks."""
    replaced = 1
    while replaced:
        function, replaced = re.subn(r"<[^<>]*>", "", function)
    return function.rpartition("(anonymous namespace)::")[2]


def _site(place: Place, finding: Finding) -> str:
    if not place.file or not place.line:
        return f"{place.build_id or place.module} {place.offset}"
    function, file = _bare_name(place.function), os.path.basename(place.file)
    # Only this pair is too common to tell programs apart.
    program = finding.program_name if function == "main" and file.startswith("main.") else ""
    # Counted from the function's start, a line keeps its number when code above it changes.
    return f"{program} {file} {function} {place.line - (place.function_line or 0)}"


def own_frames(finding: Finding) -> list[Place]:
    """The user's own frames; or all, if there is none."""
    return [frame for frame in finding.stack if frame.own] or finding.stack


def _by_cause(finding: Finding, origin: Place) -> list[str]:
    """The kind is left out: one bad free may end as a use after free or as a double free."""
    # Which member of a cycle is named as the cause is chance.
    members: list[Place] = [
        link for link in finding.chain[1:]
        if finding.kind == "runaway-recursion" or (finding.kind == "deadlock" and link.position)]
    # A toss-up stays out of the bucket of either side.
    places = members or [origin, *finding.rivals]
    return ["cause", *sorted({_site(place, finding) for place in places})]


def _by_stack(finding: Finding) -> list[str]:
    top, *callers = own_frames(finding)[:STACK_DEPTH]
    return ["stack", finding.signal or "", "" if top.own else finding.program_name,
            _site(top, finding), *(_bare_name(frame.function) for frame in callers)]


def bucket_id(finding: Finding) -> str:
    parts = _by_cause(finding, finding.origin) if finding.origin else _by_stack(finding)
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:ID_DIGITS]
