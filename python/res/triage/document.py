"""The report as JSON."""

import json
from dataclasses import asdict

from ..command import Row
from .buckets import Bucket, Report
from .examine import Settings
from .words import open_command

FORMAT = 1


def _bucket(bucket: Bucket, settings: Settings) -> Row:
    sample = asdict(bucket.sample)
    return {
        "id": bucket.id,
        "basis": bucket.basis,
        "note": bucket.note,
        "score": bucket.score,
        "cores": bucket.cores,
        "guessed": bucket.guessed,
        "grades": bucket.grade_counts(),
        "failures": [{"function": function, "file": file, "line": line, "count": number}
                     for (function, file, line), number in bucket.failure_counts()],
        "sample": bucket.sample.core,
        "program": bucket.sample.program,
        "command": open_command(bucket.sample, settings),
        **{key: sample[key] for key in
           ("signal", "kind", "cause", "origin", "chain", "input", "exploitability", "stack")},
    }


def render(report: Report) -> str:
    return json.dumps({
        "format": FORMAT,
        "buckets": [_bucket(bucket, report.settings) for bucket in report.buckets],
        "hardware": [{"core": suspect.core, "program": suspect.program,
                      **asdict(suspect.suspicion)} for suspect in report.hardware],
        "unreadable": [{"core": core, "reason": reason} for core, reason in report.unreadable],
        "warnings": [{"text": text, "cores": cores} for text, cores in report.warnings],
        "cached": report.cached,
    }) + "\n"
