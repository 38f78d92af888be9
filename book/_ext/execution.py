"""Gives each notebook its cached outputs and frames, and lets nothing stale survive a build.

A build is all or nothing: if any input differs from the last clean build's, the site is
deleted and every page is made again. Only the notebooks' runs are reused.
"""

import json
import logging
import os
import shutil
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.errors import ExtensionError
from sphinx.util.logging import getLogger

from book._tools import runs

# Variables of the environment that reach the pages.
_PUBLISHING = ("DEEPHIER_REPOSITORY", "DEEPHIER_ADDRESS")
_LOG = getLogger(__name__)


class _WarningSeen(logging.Handler):
    happened = False

    def emit(self, record: logging.LogRecord) -> None:
        self.happened = True


class Build:
    def __init__(self) -> None:
        self.warning = _WarningSeen(logging.WARNING)
        logging.getLogger("sphinx").addHandler(self.warning)
        self.runs: dict[str, runs.Run] = {}
        self.inputs, self.is_current = "", False

    def begin(self, app: Sphinx) -> None:
        root, site = Path(app.srcdir), Path(app.outdir)
        paths = {page: root / f"{page}.ipynb" for page in app.config.external_site_map}
        paths = {page: path for page, path in paths.items() if path.exists()}
        self.runs = dict(zip(paths, runs.plan(root, paths.values()), strict=True))
        try:
            runs.complete(list(self.runs.values()), _LOG.info)
        except RuntimeError as error:
            raise ExtensionError(str(error)) from None

        named = ("_config.yml", "_toc.yml", "pyproject.toml", "README.md")
        sources = [*(root / "book").rglob("*"), *(root / name for name in named)]
        settings = [os.environ.get(name) for name in _PUBLISHING]
        self.inputs = f"{runs.environment_key(root)} {runs.digest(root, sources)} {settings}"
        stamp = self._stamp(app)
        self.is_current = (
            stamp.exists()
            and stamp.read_text(encoding="utf-8") == self.inputs
            and all((site / f"{page}.html").exists() for page in app.config.external_site_map)
        )
        stamp.unlink(missing_ok=True)
        if self.is_current:
            return
        site.mkdir(parents=True, exist_ok=True)
        # The folder itself stays, since a server may be running in it.
        for entry in site.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        for run in self.runs.values():
            shutil.copytree(run.frames, site / "_frames", dirs_exist_ok=True)

    def outdated(self, app: Sphinx, env: Any, *_changes: Any) -> list[str]:
        return [] if self.is_current else list(env.found_docs)

    def add_outputs(self, app: Sphinx, page: str, source: list[str]) -> None:
        if page in self.runs:
            notebook = json.loads(source[0])
            code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
            for cell, outputs in zip(code, self.runs[page].outputs(), strict=True):
                cell["outputs"] = outputs
            source[0] = json.dumps(notebook)

    def end(self, app: Sphinx, error: Exception | None) -> None:
        # After a warning, the next build must read the page again and repeat it.
        if error is None and not self.warning.happened:
            self._stamp(app).write_text(self.inputs, encoding="utf-8")

    def _stamp(self, app: Sphinx) -> Path:
        return Path(app.outdir, ".inputs")


def setup(app: Sphinx) -> dict[str, Any]:
    build = Build()
    app.connect("builder-inited", build.begin, priority=100)
    app.connect("env-get-outdated", build.outdated)
    app.connect("source-read", build.add_outputs, priority=100)
    app.connect("build-finished", build.end, priority=999)
    return {"parallel_read_safe": True}
