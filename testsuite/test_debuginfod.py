"""Files come from a real debuginfod, which listens on the loopback address only."""

import os
import shutil
import socket
import subprocess
import time

import pytest

from courier import build_id, split_debug_file
from crashes import PROGRAMS
from debugger import GIVE_UP_SECONDS


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def url_of(listener):
    return "http://{}:{}".format(*listener.getsockname())


@pytest.fixture(scope="module")
def server(built_courier, tmp_path_factory):
    """Has the stripped program and library, and their debug files.  Gives its URL."""
    folder = tmp_path_factory.mktemp("debuginfod")
    built_courier.restore()
    files = shutil.copytree(built_courier.home, folder / "files")
    modules = [files / "courier", files / "librates.so"]
    for path in modules:
        split_debug_file(path, f"{path}.debug")
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", folder / "loopback.so",
                    PROGRAMS / "loopback.c"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        url, port = url_of(free), free.getsockname()[1]
    with subprocess.Popen(["debuginfod", "-d", ":memory:", "-p", str(port), "-F", files],
                          env={"PATH": os.environ["PATH"], "LD_PRELOAD": folder / "loopback.so"},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for path in modules:
                for kind in ("executable", "debuginfo"):
                    wait_until_served(process, port, f"/buildid/{build_id(path)}/{kind}")
            yield url
        finally:
            process.kill()


def wait_until_served(process, port, path):
    deadline = time.monotonic() + GIVE_UP_SECONDS
    while True:
        assert process.poll() is None and time.monotonic() < deadline
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
                if b" 200 " in client.makefile("rb").readline():
                    return
        time.sleep(0.05)


@pytest.fixture
def lone_core(server, courier, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_URLS", server)
    shutil.rmtree(courier.home)
    return courier.core


def test_the_core_alone_is_enough(lone_core, courier, res):
    done = res("synth", lone_core)
    assert courier.cause in done.stdout and "main (courier.c:" in done.stdout and not done.stderr


def test_gdb_downloads_only_with_leave(lone_core, batch, tmp_path):
    if "--with-debuginfod" not in batch([], "show configuration"):
        pytest.skip("this gdb was built without debuginfod")
    said = batch(["-iex", "set debuginfod enabled off", lone_core], "res-synth")
    assert "courier is missing" in said and not list(tmp_path.glob("cache/*/*"))
    said = batch(["-iex", "set debuginfod enabled on", lone_core],
                 "res-synth", "res-goto cause", "frame")
    assert "find_rate (zone=7)" in said


def test_a_silent_server_shows_progress_and_is_waited_for_once(courier, res_path, monkeypatch):
    subprocess.run(["strip", courier.program, courier.library], check=True)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("DEBUGINFOD_URLS", url_of(silent))
        monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
        said = shown_on_terminal(res_path, "synth", courier.core)
    assert "\rDownloading the debug file of courier: " in said and "find_rate" in said
    assert said.count("debuginfod did not deliver") == 1 and "(timed out)" in said


def test_a_server_that_is_down_is_named_as_a_cause(courier, res, monkeypatch):
    courier.program.unlink()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEBUGINFOD_URLS", url_of(closed))
        assert "debuginfod did not answer" in res("synth", courier.core, status=1).stderr


def shown_on_terminal(*command):
    terminal, device = os.openpty()
    subprocess.run(command, stdout=device, stderr=device, check=True, timeout=GIVE_UP_SECONDS)
    os.write(device, b"\0")
    said = b""
    while not said.endswith(b"\0"):
        said += os.read(terminal, 1 << 16)
    os.close(device)
    os.close(terminal)
    return said.decode()
