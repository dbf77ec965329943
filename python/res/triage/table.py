"""The report for a terminal."""

from collections.abc import Iterator

from .buckets import Bucket, Report, rating
from .words import count, grades_text, headline, open_command, printable, summary

COLUMNS = ("Bucket", "Cores", "Exploitability", "Kind", "Grade", "Sample")


def _cells(bucket: Bucket) -> list[str]:
    sample = bucket.sample
    return [bucket.id, f"{len(bucket.cores):,}", rating(sample), sample.kind, grades_text(bucket),
            sample.core]


def _buckets(buckets: list[Bucket]) -> Iterator[str]:
    rows = [list(COLUMNS), *map(_cells, buckets)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for bucket, row in zip([None, *buckets], rows):
        yield "  ".join(cell.rjust(width) if name == "Cores" else cell.ljust(width)
                        for name, cell, width in zip(COLUMNS, row, widths)).rstrip()
        if bucket:
            if bucket.rules:
                yield f"    by rule{': ' + bucket.note if bucket.note else ''}"
            yield f"    {headline(bucket)}"


def _lines(report: Report) -> Iterator[str]:
    yield summary(report) + (f" ({report.cached:,} from the cache)" if report.cached else "")
    if report.buckets:
        yield ""
        yield from _buckets(report.buckets)
    if report.hardware:
        yield from ("", "Hardware suspects")
    for suspect in report.hardware:
        yield f"  {suspect.core}  [{suspect.suspicion.grade}]"
        yield from (f"    {line}" for line in suspect.suspicion.evidence)
    if report.unreadable:
        yield from ("", "Unreadable")
        yield from (f"  {core}: {reason}" for core, reason in report.unreadable)
    if report.warnings:
        yield from ("", "Warnings")
    for text, cores in report.warnings:
        yield f"  {cores[0] if len(cores) == 1 else count(len(cores), 'core')}: {text}"
    if report.buckets:
        yield from ("", "To open the first sample:")
        yield f"  {open_command(report.buckets[0].sample, report.settings)}"


def render(report: Report) -> str:
    return "".join(printable(line) + "\n" for line in _lines(report))
