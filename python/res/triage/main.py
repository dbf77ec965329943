"""A run of `res triage`, from start to end.  The command has checked the arguments' syntax."""

import os
import signal
import sys
from dataclasses import dataclass, field
from pathlib import Path

from ..command import Error
from . import document, page, pools, rules, sarif, table
from .buckets import Report, Sorter
from .cache import Cache
from .driver import Driver
from .examine import Settings
from .files import list_files, separate
from .findings import Finding
from .progress import Progress
from .words import printable


@dataclass
class Arguments:
    command: str = ""
    seconds: str = ""
    mebibytes: str = ""
    jobs: str | None = None
    scheduler: str | None = None
    cache: str | None = None
    sysroot: str | None = None
    json: str | None = None
    sarif: str | None = None
    html: str | None = None
    binaries: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    cores: list[str] = field(default_factory=list)

    def add(self, word: str) -> None:
        name, _, value = word.partition("=")
        if isinstance(getattr(self, name), list):
            getattr(self, name).append(value)
        else:
            setattr(self, name, value)

    @property
    def outputs(self) -> list[str]:
        return [path for path in (self.sarif, self.html) if path is not None]


def _say(text: str) -> None:
    print(f"res: {printable(text)}", file=sys.stderr)


def _warn(text: str) -> None:
    _say(f"warning: {text}")


def _check_output(path: str) -> None:
    if not path or os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise Error(f"cannot write {path}: it is not a file in a folder that exists")
    if os.path.isfile(path):
        with open(path, "rb") as file:
            # As in `--html cores/*`, where the name of the page was forgotten.
            if file.read(1) not in (b"", b"<", b"{"):
                raise Error(f"{path} is there already, and is not a report; choose another name")


def _check_paths(arguments: Arguments) -> None:
    """A slip of the keyboard should show before the work, not after it."""
    for path in arguments.cores:
        if not os.path.lexists(path):
            raise Error(f"cannot read {path}: No such file or directory")
    for path in filter(None, (arguments.sysroot, *arguments.binaries)):
        if not os.path.isdir(path):
            raise Error(f"{path} is not a folder")
    for path in arguments.outputs:
        _check_output(path)


def _gather(arguments: Arguments, sorter: Sorter) -> tuple[Settings, list[str]]:
    """Binaries that lie among the cores are on offer too."""
    def unlisted(error: OSError) -> None:
        sorter.add(Finding(error.filename, problem=f"cannot be listed: {error.strerror}"))

    command = arguments.command
    ours = [*filter(None, [arguments.cache]), *arguments.outputs, *arguments.rules]
    strays, cores = separate(command, list_files(arguments.cores, ours, unlisted))
    binaries, _ = separate(command, list_files(arguments.binaries, ours, unlisted))
    offered = sorted(binaries + strays, key=lambda binary: not binary.has_debug_info)
    return Settings(command, float(arguments.seconds), int(arguments.mebibytes),
                    arguments.sysroot and os.path.realpath(arguments.sysroot), offered), cores


def _triage(arguments: Arguments) -> Report:
    claims = [rule for path in arguments.rules for rule in rules.read(path)]
    sorter = Sorter(claims)
    settings, cores = _gather(arguments, sorter)
    cache = Cache(Path(arguments.cache), settings) if arguments.cache else None
    place = (pools.cluster(arguments.scheduler, _warn) if arguments.scheduler else
             pools.local(int(arguments.jobs or len(os.sched_getaffinity(0)))))
    with place as pool, Progress(len(cores)) as progress:
        driver = Driver(settings, pool, cache)
        for finding in driver.run(cores):
            sorter.add(finding)
            progress.advance(driver.cached)
    for rule in claims:
        if not rule.used:
            _warn(f"{rule.where}: [{rule.name}] claimed no core")
    return sorter.report(driver.cached, settings)


def _run(arguments: Arguments) -> None:
    _check_paths(arguments)
    report = _triage(arguments)
    for path, render in ((arguments.sarif, sarif.render), (arguments.html, page.render)):
        if path:
            Path(path).write_text(render(report), encoding="utf-8")
    text = (document if arguments.json else table).render(report)
    # No socket is written from here on, so a reader that leaves may end the process, as is usual.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with open(sys.stdout.fileno(), "w", errors="backslashreplace", closefd=False) as output:
        output.write(text)
    if not report.buckets and not report.hardware:
        raise Error("no core could be read" if report.unreadable else "no core was found")


def main(words: list[str]) -> int:
    """Each word is NAME=VALUE, for a field of Arguments."""
    arguments = Arguments()
    for word in words:
        arguments.add(word)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run(arguments)
        return 0
    except Error as error:
        _say(str(error))
    except OSError as error:
        _say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        _say("stopped; the same command resumes" if arguments.cache else "stopped")
    return 1
