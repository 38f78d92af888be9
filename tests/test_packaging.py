"""Installs outside the checkout. These tests need a package index, as `make` does."""

import shutil
import subprocess
import sys

import pytest

from tests.book import ROOT

PROBE = """
import importlib.metadata, importlib.resources, sys
import deephier as dh
assert "site-packages" in dh.__file__
assert importlib.resources.files("deephier").joinpath("py.typed").is_file()
installed = {d.name.lower() for d in importlib.metadata.distributions()}
assert installed - {"pip", "setuptools"} == {"deephier", "numpy", "scipy"}, installed
assert dh.GammaChain(1, 1).sample(50, 10, rng=0).min() > 0
for use in (lambda: __import__("deephier.figures"), lambda: dh.explore(lambda n: {}, n=[1])):
    try:
        use()
    except ImportError as error:
        print(error)
"""


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installs_with_numpy_and_scipy_alone(source, tmp_path):
    copy = tmp_path / "checkout"
    shutil.copytree(
        ROOT / "deephier", copy / "deephier", ignore=shutil.ignore_patterns("*.pyc")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", cwd=copy)
        target = next(copy.glob("dist/*.whl"))
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
            run("git", *command, cwd=copy)
        target = f"git+{copy.as_uri()}"
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    python = tmp_path / "env" / "bin" / "python"
    run(python, "-m", "pip", "install", "--no-compile", target, cwd=tmp_path)
    messages = run(python, "-c", PROBE, cwd=tmp_path)
    assert "deephier[plots]" in messages and "deephier[widgets]" in messages


def test_importing_loads_no_plotting_or_widgets(tmp_path):
    loaded = run(
        sys.executable, "-c", "import deephier, sys; print(*sys.modules)", cwd=tmp_path
    )
    assert not {"matplotlib", "plotly", "ipywidgets", "IPython"} & set(loaded.split())
