"""A user's rules, which claim cores for a bucket.  docs/triage.md gives the format."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..command import Error
from .findings import Finding, Place
from .identity import bucket_id

VERSION = "1"
HEADING = re.compile(r"\[\s*([^\[\]]*[^\[\]\s])\s*\](?:\s+#.*)?")
SETTING = re.compile(r"(\w+)\s*=\s*(.*)")
VALUE = re.compile(r"""(?:"([^"]*)"|'([^']*)'|(.*?))(?:\s+#.*)?""")


def _names(places: Iterable[Place | None]) -> list[str]:
    """Each way to write one of these places."""
    names = []
    for place in filter(None, places):
        names += [place.function, place.module or "", f"{place.module}+{place.offset}"]
        for file in (place.file, os.path.basename(place.file)) if place.file else ():
            names += [file, f"{file}:{place.line}"]
    return names


def _ids(finding: Finding) -> list[str]:
    """The id of a wrapper claims its callers' cores too."""
    return [bucket_id(finding), bucket_id(replace(finding, origin=finding.cause))]


# What a pattern under each key is held against.
SUBJECTS: dict[str, Callable[[Finding], list[str]]] = {
    "bucket": _ids,
    "program": lambda finding: [finding.modules[0].name, finding.program_name],
    "signal": lambda finding: [finding.signal or ""],
    "kind": lambda finding: [finding.kind],
    "cause": lambda finding: _names([finding.cause, finding.origin]),
    "chain": lambda finding: _names(finding.chain),
    "stack": lambda finding: _names(finding.stack),
    "text": lambda finding: [link.what for link in finding.chain],
}
REPEATABLE = ("cause", "chain", "stack", "text")


def _pattern(text: str) -> re.Pattern[str]:
    """Not fnmatch, since brackets are common in C++ names and in what a link says."""
    return re.compile(".*".join(map(re.escape, text.split("*"))), re.DOTALL)


@dataclass
class Rule:
    name: str
    where: str
    note: str | None = None
    conditions: list[tuple[str, re.Pattern[str]]] = field(default_factory=list)
    used: bool = False

    def matches(self, finding: Finding) -> bool:
        return all(any(map(pattern.fullmatch, SUBJECTS[key](finding)))
                   for key, pattern in self.conditions)


def _value(text: str) -> str:
    match = VALUE.fullmatch(text)
    return "".join(match.groups("")) if match and not text.startswith("#") else ""


def _add_setting(rule: Rule, key: str, text: str, where: str) -> None:
    if key == "note":
        rule.note = f"{rule.note} {text}" if rule.note else text
    elif key not in SUBJECTS:
        raise Error(f"{where}: {key} is not a key; use note, {', '.join(SUBJECTS)}")
    elif not _value(text):
        raise Error(f"{where}: {key} has no value")
    elif key not in REPEATABLE and key in dict(rule.conditions):
        raise Error(f"{where}: a core has only one {key}; "
                    f"for either, write a second [{rule.name}]")
    else:
        rule.conditions.append((key, _pattern(_value(text))))


def _read_lines(path: str) -> list[tuple[str, str]]:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise Error(f"{path} is not UTF-8 text; save it as that") from None
    lines = enumerate(map(str.strip, text.replace("\N{NO-BREAK SPACE}", " ").split("\n")), 1)
    return [(f"{path}:{number}", line) for number, line in lines if line and line[0] != "#"]


def _check_version(where: str, line: str) -> None:
    setting = SETTING.fullmatch(line)
    if not setting or setting[1].lower() != "version":
        raise Error(f"{where}: a file of rules begins with version = {VERSION}")
    if _value(setting[2]) != VERSION:
        raise Error(f"{where}: these rules have version {setting[2]}; this RES reads {VERSION}")


def read(path: str) -> list[Rule]:
    first, *lines = _read_lines(path) or [(path, "")]
    _check_version(*first)
    rules: list[Rule] = []
    for where, line in lines:
        if heading := HEADING.fullmatch(line):
            rules.append(Rule(heading[1], where))
        elif rules and (setting := SETTING.fullmatch(line)):
            _add_setting(rules[-1], setting[1].lower(), setting[2], where)
        else:
            raise Error(f"{where}: expected [NAME]{' or KEY = VALUE' if rules else ''}, not {line}")
    for rule in rules:
        if not rule.conditions:
            raise Error(f"{rule.where}: [{rule.name}] has no condition, "
                        "so it would claim every core")
    return rules


def claim(rules: Iterable[Rule], finding: Finding) -> Rule | None:
    """The first that matches."""
    for rule in rules:
        if rule.matches(finding):
            rule.used = True
            return rule
    return None
