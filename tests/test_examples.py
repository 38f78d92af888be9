"""Every example in a docstring runs with nothing but `np` and `dh`, as a reader pastes it."""

import doctest
import importlib
import pkgutil
import re

import numpy as np
import pytest

import deephier as dh
from book._tools.contents import ROOT

MODULES = [found.name for found in pkgutil.walk_packages(dh.__path__, "deephier.")]
EXAMPLES = [
    test
    for name in MODULES
    for test in doctest.DocTestFinder().find(importlib.import_module(name), globs={})
    if test.examples
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example_prints_what_it_shows(example):
    example.globs, report = {"np": np, "dh": dh, "__name__": "__main__"}, []
    outcome = doctest.DocTestRunner().run(example, out=report.append)
    assert outcome.attempted and not outcome.failed, "".join(report)


def test_the_readmes_examples_run_as_pasted(capsys):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for block in re.findall(r"```python\n(.*?)```", readme, re.DOTALL):
        exec(block, {})
    printed = capsys.readouterr().out
    assert "Passed the R-hat test" in printed and "Leeds" in printed and "\n0.47" in printed
