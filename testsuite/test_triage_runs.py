"""res triage at work: progress, limits, the cache, and a cluster."""

import contextlib
import hashlib
import importlib
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fleets import groups, multiply
from test_python import package  # noqa: F401

SAMPLES = Path(__file__).parent / "samples"
PATIENCE_SECONDS = 60
MANY = 12


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def children(pid):
    found = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            found += map(int, path.read_text().split())
    return found


def stop_an_examination(pid):
    """Stops a child of `pid` in the middle of one of the many, and returns its pid; or None."""
    for child in children(pid):
        with contextlib.suppress(OSError):
            if b"/many/" in Path(f"/proc/{child}/maps").read_bytes():
                os.kill(child, signal.SIGSTOP)
                if wait_for(lambda: state(child) in "TZ" and state(child)) == "T":
                    return child
    return None


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "Z"


@pytest.fixture
def start():
    started = []

    def launch(*words, **options):
        started.append(subprocess.Popen(words, **options))
        return started[-1]
    yield launch
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def many(fleet, tmp_path):
    """Of two bugs, which are quick to explain."""
    return multiply([fleet.cores / name for name in ("p0", "p1", "b0", "b1")], tmp_path / "many",
                    MANY)


def test_a_terminal_gets_a_progress_bar(res_path, fleet):
    ours, theirs = pty.openpty()
    subprocess.run([res_path, "triage", "--no-cache", fleet.cores / "p0", fleet.cores / "p1"],
                   stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    os.close(theirs)
    shown = os.read(ours, 4096).decode()
    os.close(ours)
    assert re.match(r"\r\[-+\] 0 of 2", shown) and shown.endswith("\r\033[K")


def test_a_core_that_overruns_its_time_stops_nothing(res_path, start, many, tmp_path):
    cache = tmp_path / "cache"
    run = start(res_path, "triage", "--cache", cache, "--json", "--timeout", "2", "-j1", many,
                stdout=subprocess.PIPE)
    wait_for(lambda: stop_an_examination(run.pid))
    report = json.loads(run.communicate()[0])
    assert "the limit of 2 s was reached" in json.dumps([report["unreadable"], report["warnings"]])
    assert sum(map(len, groups(report))) + len(report["unreadable"]) == MANY
    # It got no processor in that time, so the next run tries it again.
    assert 0 < len(list(cache.iterdir())) < MANY


def test_the_limit_on_memory_ends_a_process():
    script = ("import sys; from res.triage.runner import run; "
              "hog = 'print(1, flush=True); x = b\"x\" * (64 << 20); import time; time.sleep(60)'; "
              "print(run([sys.executable, '-c', hog], b'', {}, 60, 32)[:3])")
    said = subprocess.check_output([sys.executable, "-c", script], cwd=SAMPLES / "../../python")
    assert said == b"('memory', b'1\\n', b'')\n"


def test_a_killed_run_resumes(res_path, start, triage, many, tmp_path):
    cache = tmp_path / "cache"
    run = start(res_path, "triage", "--cache", cache, "-j1", many)
    wait_for(lambda: len(list(cache.glob("*.json"))) >= 2)
    child = wait_for(lambda: stop_an_examination(run.pid))
    run.kill()
    run.wait()
    wait_for(lambda: state(child) == "Z")
    done = len(list(cache.glob("*.json")))
    resumed = triage(many, cache=cache)
    assert resumed["cached"] == done < MANY
    assert list(map(len, groups(resumed))) == [MANY // 2] * 2
    assert triage(many, cache=cache) == resumed | {"cached": MANY}


def test_a_second_run_does_only_what_is_new(triage, fleet, tmp_path):
    cores, cache = tmp_path / "cores", tmp_path / "cache"
    cores.mkdir()
    for name in ("p0", "p1", "b1"):
        shutil.copy(fleet.cores / name, cores)
    assert triage(cores, cache=cache)["cached"] == 0
    shutil.copy(fleet.cores / "b0", cores)
    shutil.copy(fleet.cores / "b1", cores / "p1")
    report = triage(cores, cache=cache)
    assert (report["cached"], groups(report)) == (2, [["b0", "b1", "p1"], ["p0"]])

    # Binaries that these cores do not use change nothing.
    (tmp_path / "bin").mkdir()
    shutil.copy("/bin/true", tmp_path / "bin")
    assert triage(cores, "--binaries", tmp_path / "bin", cache=cache)["cached"] == 4
    assert triage(cores, "--timeout", "20", cache=cache)["cached"] == 0
    next(cache.iterdir()).write_text('{"format": 1, "cond')
    assert triage(cores, "--timeout", "20", cache=cache) == report | {"cached": 3}


def test_a_stored_entry_is_read_in_its_own_format_only(triage, fleet, tmp_path):
    core = (fleet.cores / "p0").resolve()
    triage(core, cache=tmp_path)
    entry = tmp_path / f"{hashlib.sha256(bytes(core)).hexdigest()}.json"
    fresh = json.loads(entry.read_text())
    sample = json.loads((SAMPLES / "version-1.cache").read_text())
    # Only these tie an entry to one machine's files.
    sample |= {key: fresh[key] for key in ("conditions", "surroundings")}
    sample["finding"]["modules"] = fresh["finding"]["modules"]
    entry.write_text(json.dumps(sample))
    assert triage(core, cache=tmp_path)["buckets"][0]["kind"] == "use-after-free"
    entry.write_text(json.dumps(sample | {"format": 2}))
    assert triage(core, cache=tmp_path)["buckets"][0]["kind"] == "null-pointer"


def test_a_cluster_loses_no_core_with_a_worker(res_path, start, triage, many, tmp_path):
    def dask(part, *words):
        return start(sys.executable, "-m", f"distributed.cli.dask_{part}", "--host", "127.0.0.1",
                     "--no-dashboard", "--dashboard-address", "127.0.0.1:0",
                     "--scheduler-file", contact, *words, cwd=tmp_path)

    def address():
        with contextlib.suppress(OSError, ValueError):
            return json.loads(contact.read_text())["address"]

    contact, cache = tmp_path / "scheduler.json", tmp_path / "cache"
    dask("scheduler", "--port", "0")
    doomed, _ = [dask("worker", "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
                 for _ in range(2)]
    expected = triage(many)
    # With its first task stopped, the doomed worker is sure to die with work in hand.
    run = start(res_path, "triage", "--json", "--timeout", "60", "--cache", cache,
                "--scheduler", wait_for(address), many, stdout=subprocess.PIPE)
    wait_for(lambda: stop_an_examination(doomed.pid))
    wait_for(lambda: any(cache.glob("*.json")))
    assert run.poll() is None
    doomed.kill()
    assert json.loads(run.communicate(timeout=PATIENCE_SECONDS)[0]) == expected


def test_a_screening_that_ran_out_of_time_is_reported(res_path, fleet, package):  # noqa: F811
    examine = importlib.import_module("res.triage.examine")
    settings = examine.Settings(str(res_path), 60, 1024, None, [])
    core = str(fleet.cores / "p0")
    told = subprocess.run(examine.command_line(core, settings, None), input=b"",
                          capture_output=True, check=True).stdout
    assert examine.read_outcome(core, settings, (0, told, b"", 1)).warnings == []
    starved = (0, told + b'{"unscreened": true}\n', b"", 1)
    [warning] = examine.read_outcome(core, settings, starved).warnings
    assert "screening for hardware errors ran out of time" in warning
    assert not examine.is_repeatable(starved, settings)
