"""Keeps each core's finding in a file of its own, so that a killed run loses none."""

import dataclasses
import hashlib
import json
import os
import tempfile
from pathlib import Path

from ..command import Error, Row
from ..records import build
from .examine import Settings, offers
from .findings import Finding

FORMAT = 1


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _stamp(path: str) -> list[int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


class Cache:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder = folder
        self._sysroot = settings.sysroot or ""
        self._offers = _digest(offers(settings))
        self._terms = {"engine": _digest(Path(settings.command).read_bytes()),
                       "seconds": settings.seconds, "mebibytes": settings.mebibytes,
                       "environment": settings.environment}
        try:
            # Findings quote the memory of cores.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise self._unwritable(error) from None

    def _unwritable(self, error: OSError) -> Error:
        return Error(f"cannot write the cache in {self._folder}: {error.strerror}; "
                     "pass --cache DIR or --no-cache")

    def _entry(self, core: str) -> Path:
        return self._folder / f"{_digest(os.fsencode(core))}.json"

    def _surroundings(self, finding: Finding) -> str | None:
        """While this stays the same, so do the files that are found.  None if any is missing."""
        paths = []
        for module in finding.modules:
            # The vDSO has no file, and no path for a name.
            if module.name.startswith("/") and not module.path:
                return None
            build_id = module.build_id or ""
            debug = f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
            paths += [module.path or "", debug, self._sysroot + debug]
        return _digest(json.dumps([self._offers, self._sysroot, *map(_stamp, paths)]).encode())

    def conditions(self, core: str) -> Row:
        """What a finding depends on.  To be taken before the core is read, as it may still grow."""
        return {"core": _stamp(core), **self._terms}

    def load(self, core: str, conditions: Row) -> tuple[Finding | None, bool]:
        """The finding, and whether it is sure to stand.  A damaged entry is as good as none."""
        try:
            entry = json.loads(self._entry(core).read_bytes())
            if entry["format"] == FORMAT and entry["conditions"] == conditions:
                finding = build(Finding, entry["finding"])
                now = self._surroundings(finding)
                return finding, now is not None and now == entry["surroundings"]
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            pass
        return None, False

    def store(self, finding: Finding, conditions: Row) -> None:
        entry = {"format": FORMAT, "conditions": conditions,
                 "surroundings": self._surroundings(finding),
                 "finding": dataclasses.asdict(finding)}
        try:
            with tempfile.NamedTemporaryFile("w", dir=self._folder, delete=False) as file:
                file.write(json.dumps(entry))
            os.replace(file.name, self._entry(finding.core))
        except OSError as error:
            raise self._unwritable(error) from None
