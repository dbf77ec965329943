"""The report as one HTML page.  It is built as a tree, so text cannot become markup."""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from urllib.parse import quote
from xml.etree.ElementTree import Element, tostring

from .buckets import Bucket, Report, rating
from .examine import Settings
from .findings import Finding, Link
from .words import (count, grades_text, headline, line_text, open_command, place_text, printable,
                    summary)

# The page has no script and loads nothing, and the browser is to hold it to that.
POLICY = "default-src 'none'; style-src 'unsafe-inline'"

Content = Element | str


def _tag(tag: str, *contents: Content, style: str = "", **attributes: str) -> Element:
    element = Element(tag, attributes | ({"class": style} if style else {}))
    for content in contents:
        if isinstance(content, Element):
            element.append(content)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + printable(content)
        else:
            element.text = (element.text or "") + printable(content)
    return element


def _table(headings: Iterable[str], rows: Iterable[Element], style: str = "") -> Element:
    head = _tag("tr", *(_tag("th", heading, scope="col") for heading in headings))
    return _tag("div", _tag("table", _tag("thead", head), _tag("tbody", *rows), style=style),
                style="scrolls")


def _row(*cells: Content, style: str = "") -> Element:
    return _tag("tr", *(_tag("td", cell) for cell in cells), style=style)


def _badge(word: str) -> Element:
    return _tag("span", word, style=f"badge {word}")


def _folded(title: str, items: Iterable[str]) -> Element:
    return _tag("details", _tag("summary", title),
                _tag("ul", *(_tag("li", _tag("code", item)) for item in items)))


def _anchor(bucket: Bucket) -> str:
    return "bucket-" + quote(bucket.id, safe="")


def _overview_row(bucket: Bucket) -> Element:
    note = [_tag("div", bucket.note, style="note")] if bucket.note else []
    return _row(_tag("a", _tag("code", bucket.id), href="#" + _anchor(bucket)),
                f"{len(bucket.cores):,}", _badge(rating(bucket.sample)), bucket.sample.kind,
                grades_text(bucket), _tag("div", *note, headline(bucket)))


def _link_row(link: Link, is_cause: bool) -> Element:
    source = [_tag("pre", link.source)] if link.source else []
    return _row("cause" if is_cause else "", _badge(link.grade), _tag("code", place_text(link)),
                _tag("div", link.what, *source), style="cause" if is_cause else "")


def _facts(sample: Finding) -> Iterator[Element]:
    if sample.exploitability:
        yield _tag("p", "Exploitability ", _badge(rating(sample)),
                   f" {sample.exploitability.reason}")
    if sample.input:
        yield _tag("p", "Input ", _badge(sample.input.grade), f" {sample.input.what}")
    if sample.chain:
        rows = (_link_row(link, link == sample.cause) for link in sample.chain)
        yield _table(("", "Grade", "Place", "What happened, newest first"), rows, "chain")


def _section(bucket: Bucket, settings: Settings) -> Element:
    sample = bucket.sample
    basis = {"cause": "Bucketed by cause.", "rule": f"Claimed by a rule. {bucket.note or ''}",
             "rivals": "Several places fit equally as the cause, so these may be several bugs.",
             "stack": "No cause was found. These share a stack, and may be several bugs."}
    failures = (f"{line_text(*place)}: {count(number, 'core')}"
                for place, number in bucket.failure_counts())
    guessed = set(bucket.guessed)
    cores = (f"{core} [guessed]" if core in guessed else core for core in bucket.cores)
    title = f" {sample.kind}, {count(len(bucket.cores), 'core')}"
    return _tag("section", _tag("h3", _tag("code", bucket.id), title),
                _tag("p", basis[bucket.basis]), *_facts(sample),
                _tag("p", "To open the sample:"),
                _tag("pre", open_command(sample, settings), style="command"),
                _folded("The sample's stack", map(place_text, sample.stack)),
                _folded(f"Failed in {count(len(bucket.failures), 'place')}", failures),
                _folded(count(len(bucket.cores), "core"), cores), id=_anchor(bucket))


def _body(report: Report) -> Iterator[Element]:
    yield _tag("h1", summary(report))
    if report.buckets:
        yield _table(("Bucket", "Cores", "Exploitability", "Kind", "Grade", "Cause"),
                     map(_overview_row, report.buckets), "overview")
    if report.hardware:
        yield _tag("h2", "Hardware suspects")
        yield _table(("Core", "Grade", "Evidence"), (
            _row(_tag("code", suspect.core), _badge(suspect.suspicion.grade),
                 _tag("div", *(_tag("div", line) for line in suspect.suspicion.evidence)))
            for suspect in report.hardware))
    if report.buckets:
        yield _tag("h2", "Buckets")
        yield from (_section(bucket, report.settings) for bucket in report.buckets)
    if report.unreadable:
        yield _tag("h2", "Unreadable")
        yield _table(("File", "Reason"),
                     (_row(_tag("code", core), reason) for core, reason in report.unreadable))
    if report.warnings:
        yield _tag("h2", "Warnings")
        yield from (_folded(f"{count(len(cores), 'core')}: {text}", cores)
                    for text, cores in report.warnings)


def render(report: Report) -> str:
    sheet = Element("style")
    sheet.text = files("res.triage").joinpath("page.css").read_text(encoding="utf-8")
    head = _tag("head", _tag("meta", charset="utf-8"),
                Element("meta", {"http-equiv": "Content-Security-Policy", "content": POLICY}),
                _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
                _tag("title", f"res triage: {summary(report)}"), sheet)
    page = _tag("html", head, _tag("body", *_body(report)), lang="en")
    return f"<!DOCTYPE html>\n{tostring(page, encoding='unicode', method='html')}\n"
