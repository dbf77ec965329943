"""The phrases that the reports share."""

import os
import shlex

from .buckets import Bucket, Report
from .examine import Settings
from .findings import Finding, Place
from .identity import STACK_DEPTH, own_frames


def _escape(character: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in os.fsencode(character))


def printable(text: str) -> str:
    """With \\xNN for whatever could steer a terminal, or is not valid text."""
    return "".join(character if character.isprintable() else _escape(character)
                   for character in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def line_text(function: str, file: str | None, line: int | None) -> str:
    return f"{function} ({os.path.basename(file)}:{line})" if file else function


def place_text(place: Place) -> str:
    if place.file or not place.module:
        return line_text(place.function, place.file, place.line)
    exact = f"{place.module}+{place.offset}"
    return exact if place.function.startswith(f"{place.module}+") else f"{place.function} ({exact})"


def headline(bucket: Bucket) -> str:
    sample = bucket.sample
    if sample.cause and sample.rivals:
        places = " or ".join(map(place_text, [sample.cause, *sample.rivals]))
        return f"the core does not settle the cause: {places}"
    if sample.cause:
        cause, origin = place_text(sample.cause), place_text(sample.origin or sample.cause)
        return f"{cause}{'' if origin == cause else f', under {origin},'} {sample.cause.what}"
    frames = " < ".join(map(place_text, own_frames(sample)[:STACK_DEPTH]))
    return f"no cause found{'; by stack' if bucket.basis == 'stack' else ', at'}: {frames}"


def grades_text(bucket: Bucket) -> str:
    """How sure the cause is, over all the cores."""
    counts = bucket.grade_counts()
    if len(counts) == 1:
        return next(iter(counts))
    return ", ".join(f"{number:,} {name}" for name, number in counts.items())


def summary(report: Report) -> str:
    parts = [count(len(report.buckets), "bucket")]
    if report.hardware:
        parts.append(count(len(report.hardware), "hardware suspect"))
    if report.unreadable:
        parts.append(f"{len(report.unreadable):,} unreadable")
    return f"{count(report.total, 'core')}: {', '.join(parts)}"


def _shell_word(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + printable(word.replace("\\", "\\\\").replace("'", "\\'")) + "'"


def open_command(finding: Finding, settings: Settings) -> str:
    """For a shell in any folder."""
    words, sysroot = ["res", "gdb"], settings.sysroot or ""
    if sysroot:
        words += ["-iex", f"set sysroot {sysroot}"]
    moved = {os.path.dirname(module.path) for module in finding.modules[1:] if module.path and
             module.path != os.path.realpath(sysroot + module.name)}
    if moved:
        words += ["-iex", f"set solib-search-path {':'.join(sorted(moved))}"]
    symbols = [os.path.realpath(binary.path) for binary in settings.binaries
               if binary.has_debug_info and binary.build_id == finding.modules[0].build_id]
    if symbols and finding.program not in symbols:
        words += ["-s", symbols[0], "-e", finding.program, "-c"]
    else:
        words.append(finding.program)
    words += [os.path.abspath(finding.core), "-ex", "res-synth"]
    return " ".join(map(_shell_word, words))
