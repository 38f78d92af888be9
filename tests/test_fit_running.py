"""Fits in unfriendly surroundings: no cache, no stderr, and Ctrl-C."""

import _thread
import importlib.util
import sys
import threading
import time

import numba
import pytest

from deephier.inference import _loop
from tests.test_fit_diagnostics import fit_shops
from tests.wrong_samplers import replace_sweep

KERNEL = """
from deephier.inference._compile import compiled

@compiled
def double(x):
    return 2 * x
"""


def load_kernel(folder):
    if not (path := folder / "kernel.py").exists():
        path.write_text(KERNEL, encoding="utf-8")
    spec = importlib.util.spec_from_file_location("kernel", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.double


@pytest.mark.parametrize("kept", [0, 20])
def test_a_damaged_cache_is_passed_over(kept, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    assert load_kernel(tmp_path)(2) == 4
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:kept])
    assert load_kernel(tmp_path)(3) == 6


def test_compiling_needs_no_folder_that_can_be_written(tmp_path, monkeypatch):
    # A file in the place of each folder stops even root, which permissions would not.
    (tmp_path / "__pycache__").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(
        "numba.core.caching.AppDirs.user_cache_dir", str(tmp_path / "__pycache__")
    )
    assert load_kernel(tmp_path)(2) == 4 and not list(tmp_path.rglob("*.nbi"))


def slow_down(monkeypatch, before):
    monkeypatch.setattr(_loop, "_QUIET_SECONDS", 0)
    replace_sweep(monkeypatch, lambda sweep, state, rng: (before(), sweep(state, rng)))


def test_a_long_fit_needs_no_stderr(monkeypatch):
    slow_down(monkeypatch, lambda: None)
    monkeypatch.setattr(sys, "stderr", None)
    assert fit_shops(progress=True).diagnostics.failed_levels == []


def test_a_long_fit_shows_progress_and_can_be_interrupted(monkeypatch, capsys):
    sweeps, threads = [], set()

    def interrupt_the_third():
        sweeps.append(threads.add(threading.current_thread()))
        if len(sweeps) == 3:
            _thread.interrupt_main()
        time.sleep(0.05)

    slow_down(monkeypatch, interrupt_the_third)
    with pytest.raises(KeyboardInterrupt):
        fit_shops(progress=True)
    for thread in threads:
        thread.join()
    assert len(sweeps) < 200 and "Seating" in capsys.readouterr().err
