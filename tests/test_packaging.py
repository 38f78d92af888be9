"""Installs outside the checkout. These tests need a package index, as `make` does."""

import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from book._tools.contents import ROOT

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
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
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
    python = tmp_path / "env" / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    run(python, "-m", "pip", "install", "--no-compile", target, cwd=tmp_path)
    messages = run(python, "-c", PROBE, cwd=tmp_path)
    assert "deephier[plots]" in messages and "deephier[widgets]" in messages


def test_importing_loads_no_plotting_or_widgets(tmp_path):
    loaded = run(
        sys.executable, "-c", "import deephier, sys; print(*sys.modules)", cwd=tmp_path
    )
    assert not {"matplotlib", "plotly", "ipywidgets", "IPython"} & set(loaded.split())


def test_the_pins_name_no_host_and_cover_every_direct_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    groups = [*project["project"]["optional-dependencies"].values()]
    groups += [project["project"]["dependencies"], *project["dependency-groups"].values()]
    files = ROOT / "requirements.txt", *(ROOT / "book").glob("requirements-*.txt")
    lines = [line for path in files for line in path.read_text(encoding="utf-8").splitlines()]
    assert not any("://" in line or line.startswith("-") for line in lines)
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    for wanted in (Requirement(text) for group in groups for text in group):
        versions = [next(iter(p.specifier)).version for p in pins if p.name == wanted.name]
        assert versions and all(version in wanted.specifier for version in versions), wanted


@pytest.mark.parametrize("minor", [10, 11, 14, 15])
def test_an_unsupported_python_is_told_so(minor):
    script = (ROOT / "book" / "_tools" / "check_python.py").read_text(encoding="utf-8")
    pretence = f"import sys; sys.version_info = (3, {minor}, 0)\n{script}"
    done = subprocess.run([sys.executable, "-c", pretence], capture_output=True)
    assert (b"need Python 3.11 to 3.14" in done.stderr) == (minor in (10, 15))
    assert bool(done.returncode) == (minor in (10, 15))
