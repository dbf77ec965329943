"""Gets a finding for each core, from the cache or from a pool, with few in hand at a time."""

import dataclasses
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from ..command import Row
from .cache import Cache
from .examine import Settings, command_line, is_repeatable, offers, read_outcome
from .findings import Finding
from .pools import Pool
from .runner import Outcome

# Tasks in hand for each that can run: enough that no worker waits for the driver.
BACKLOG = 2
# How often a driver that has nothing new looks for new workers.
WAIT_SECONDS = 1


@dataclass(frozen=True)
class _Task:
    path: str  # as the user gave it
    core: str  # absolute
    conditions: Row
    earlier: Finding | None


class Driver:
    def __init__(self, settings: Settings, pool: Pool, cache: Cache | None) -> None:
        self.cached = 0
        self._settings = settings
        self._offers = offers(settings)
        self._pool = pool
        self._cache = cache
        self._pending: dict[Future[Outcome], _Task] = {}

    def _start(self, path: str) -> Finding | None:
        """The finding, if it takes no task."""
        core, cache, settings = os.path.realpath(path), self._cache, self._settings
        conditions = cache.conditions(core) if cache else {}
        earlier, stands = cache.load(core, conditions) if cache else (None, False)
        if earlier and stands:
            self.cached += 1
            return dataclasses.replace(earlier, core=path)
        future = self._pool.submit(command_line(core, settings, earlier), self._offers,
                                   settings.environment, settings.seconds, settings.mebibytes)
        self._pending[future] = _Task(path, core, conditions, earlier)
        return None

    def _finish(self, future: Future[Outcome]) -> Finding:
        task = self._pending.pop(future)
        try:
            outcome = future.result()
        except self._pool.losses:
            return Finding(task.path, problem="each worker that took it died")
        finding = read_outcome(task.core, self._settings, outcome)
        if task.earlier and finding.survey == task.earlier.survey:
            finding = task.earlier
            self.cached += 1
        if self._cache and not finding.problem and is_repeatable(outcome, self._settings):
            self._cache.store(finding, task.conditions)
        return dataclasses.replace(finding, core=task.path)

    def _collect(self) -> Iterator[Finding]:
        return map(self._finish, wait(self._pending, WAIT_SECONDS, FIRST_COMPLETED).done)

    def run(self, paths: Iterable[str]) -> Iterator[Finding]:
        """One finding for each path, in any order."""
        for path in paths:
            if finding := self._start(path):
                yield finding
                continue
            while len(self._pending) >= BACKLOG * self._pool.width():
                yield from self._collect()
        while self._pending:
            yield from self._collect()
