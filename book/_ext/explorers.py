"""Makes `explore` write frames during the build, and puts scripts where they are needed."""

import os
import shutil
from importlib.resources import files
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from deephier.explorer import FRAMES_VARIABLE


def prepare_output(app: Sphinx) -> None:
    frames, static = Path(app.outdir, "_frames"), Path(app.outdir, "_static")
    shutil.rmtree(frames, ignore_errors=True)
    os.environ[FRAMES_VARIABLE] = str(frames)
    static.mkdir(parents=True, exist_ok=True)
    plotly = files("plotly") / "package_data" / "plotly.min.js"
    (static / "plotly.min.js").write_bytes(plotly.read_bytes())


def read_every_page(app: Sphinx, env: Any, *_changes: Any) -> list[str]:
    """The frames were just deleted, so no page may be reused from an earlier build."""
    return list(env.found_docs)


def choose_scripts(app: Sphinx, page: str, template: str, context: Any, doctree: Any) -> None:
    if 'class="dh-explorer"' in context.get("body", ""):
        app.add_js_file("plotly.min.js", loading_method="defer")
        app.add_js_file("explorer.js", loading_method="defer")
    # Thebe is unused, and its inline script is added twice, which throws on every page.
    scripts = context["script_files"]
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename}{s.attributes}".lower()]


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("builder-inited", prepare_output)
    app.connect("env-get-outdated", read_every_page)
    app.connect("html-page-context", choose_scripts, priority=900)
    return {"parallel_read_safe": True}
