"""import res.  The examples of its manual are run as they stand."""

import doctest
import gc
import importlib
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture
def package(res_path, monkeypatch):
    monkeypatch.setenv("RES", str(res_path))
    # Last, so that `make installcheck` gets the installed one.
    monkeypatch.setattr(sys, "path", [*sys.path, str(ROOT / "python")])
    return importlib.import_module("res")


def test_the_examples(package, basket, tmp_path, monkeypatch):
    for file in (basket.program, basket.core):
        shutil.copy(file, tmp_path)
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testfile(str(ROOT / "docs" / "python.md"), module_relative=False,
                               optionflags=doctest.ELLIPSIS)
    assert outcome.attempted and not outcome.failed


def test_errors_name_their_cause(package, basket, monkeypatch):
    history = package.synthesize(basket.program, basket.core, steps=20)
    for ask, complaint in [(lambda: package.synthesize(basket.program, "absent"), "absent"),
                           (lambda: package.load(basket.source), "basket.c"),
                           (lambda: history.tree(start=21), "outside the history"),
                           (lambda: history.value("basket", at=21), "outside the history"),
                           (lambda: history.value("basket\nquit"), "as one line")]:
        with pytest.raises(package.Error, match=complaint):
            ask()
    monkeypatch.setenv("RES", "/no/such/res")
    with pytest.raises(package.Error, match="cannot run /no/such/res"):
        history.why()


def test_a_history_keeps_its_file_just_as_long_as_it_is_needed(package, basket, tmp_path,
                                                               monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    steps = package.synthesize(basket.program, basket.core, steps=20).steps()
    gc.collect()
    assert len(list(steps)) == 20
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_threads(package, crash):
    pair = crash("crowd", "-DIDLE=0", "-O2", "-Wl,-z,now")
    history = package.synthesize(pair.program, pair.core, steps=2000, preemptions=2)
    assert history.overview.passes["order"]["preemption_bound"] == 2
    answer = history.preempted(pair.place("check"), pair.place("use"))
    assert (answer.answer, answer.intruder.line) == ("yes", pair.line("cause"))
    assert history.preempted(pair.place("cause"), thread=2).lwp == answer.intruder.lwp
    assert [answer.intruder.lwp] in [access.shared_with for access in history.rwset()]
