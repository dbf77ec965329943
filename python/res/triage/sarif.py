"""The report as SARIF 2.1.0: a result for each bucket, and for each hardware suspect."""

import json
import os
from pathlib import Path
from urllib.parse import quote

from ..command import Row
from .buckets import Bucket, Report, Suspect, failure_place, rating
from .findings import Place
from .words import count, grades_text, headline, open_command, printable

SCHEMA = ("https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
          "sarif-schema-2.1.0.json")
SOURCE_ROOT = "SRCROOT"
LEVELS = {"high": "error", "medium": "error", "low": "warning", "unknown": "warning",
          "none": "note"}


def _message(text: str) -> Row:
    """In a message, braces would make a placeholder and [a](b) a link."""
    plain = printable(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")
    return {"text": plain}


def _artifact(path: str) -> Row:
    """Viewers match a relative path with their own copy of the source."""
    file = Path(os.path.abspath(path))
    if file.is_relative_to(Path.cwd()):
        return {"uri": quote(os.fsencode(file.relative_to(Path.cwd()))), "uriBaseId": SOURCE_ROOT}
    return {"uri": file.as_uri()}


def _file_location(path: str) -> Row:
    return {"physicalLocation": {"artifactLocation": _artifact(path)}}


def _location(place: Place, program: str) -> Row:
    location = _file_location(place.file or program)
    if place.file and place.line:
        location["physicalLocation"]["region"] = {"startLine": place.line}
    return location | {"logicalLocations": [{"name": place.function, "kind": "function"}]}


def _bucket(bucket: Bucket, report: Report) -> Row:
    sample, program = bucket.sample, bucket.sample.program
    cores = count(len(bucket.cores), "core")
    grades = f" [{grades_text(bucket)}]" if sample.cause else ""
    note = f" {bucket.note}" if bucket.note else ""
    steps = [{"location": _location(link, program) |
              {"message": _message(f"{link.what} [{link.grade}]")}}
             for link in reversed(sample.chain)]
    return {
        "ruleId": sample.kind,
        "level": LEVELS[rating(sample)],
        "message": _message(f"{cores}: {headline(bucket)}{grades}.{note}"),
        "locations": [_location(sample.origin or failure_place(sample), program)],
        "partialFingerprints": {"resBucket/v1": printable(bucket.id)},
        "occurrenceCount": len(bucket.cores),
        "rank": round(100 * bucket.score / report.buckets[0].score, 1),
        "codeFlows": [{"threadFlows": [{"locations": steps}]}] if steps else [],
        "stacks": [{"frames": [{"location": _location(frame, program)} for frame in sample.stack]}],
        "properties": {"basis": bucket.basis, "exploitability": rating(sample),
                       "grades": bucket.grade_counts(), "cores": list(map(printable, bucket.cores)),
                       "command": open_command(sample, report.settings)},
    }


def _suspect(suspect: Suspect) -> Row:
    suspicion = suspect.suspicion
    return {"ruleId": "hardware", "kind": "review", "level": "none",
            "message": _message(f"{'; '.join(suspicion.evidence)} [{suspicion.grade}]"),
            "locations": [_file_location(suspect.core)]}


def _notification(level: str, text: str, cores: list[str]) -> Row:
    return {"level": level, "message": _message(text),
            "locations": list(map(_file_location, cores))}


def render(report: Report) -> str:
    results = [*(_bucket(bucket, report) for bucket in report.buckets),
               *map(_suspect, report.hardware)]
    notifications = [_notification("error", reason, [core]) for core, reason in report.unreadable]
    notifications += [_notification("warning", text, cores) for text, cores in report.warnings]
    kinds = sorted({result["ruleId"] for result in results})
    run = {
        "tool": {"driver": {"name": "RES", "rules": [{"id": kind} for kind in kinds]}},
        "originalUriBaseIds": {SOURCE_ROOT: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": results,
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"
