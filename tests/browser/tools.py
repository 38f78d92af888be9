"""A browser, a web server and JupyterLab, all on loopback. The benchmarks use them too."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.book import ROOT

NO_BROWSER = (
    "No Chromium found. Put one on PATH (on Debian: apt install chromium), set "
    "DEEPHIER_CHROMIUM to its path, or run .venv/bin/playwright install chromium."
)
# Kernels start whichever `python` comes first on PATH.
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}


def launch_chromium(playwright):
    """The browser, or None if there is none."""
    on_path = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    places = [
        os.environ.get("DEEPHIER_CHROMIUM"),
        *on_path,
        playwright.chromium.executable_path,
    ]
    path = next((place for place in places if place and Path(place).exists()), None)
    return playwright.chromium.launch(executable_path=path) if path else None


def build_book(folder):
    """Build as `make book` does, and return the folder of HTML."""
    command = ["jupyter-book", "build", ROOT, "--all", "--warningiserror", "--keep-going"]
    done = subprocess.run(
        [*command, "--path-output", folder], env=ENVIRONMENT, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(
            f"The book did not build:\n{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
        )
    return Path(folder, "_build", "html")


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@contextmanager
def serve_under_sub_path(site):
    handler = partial(_Quiet, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{site.name}"
        finally:
            server.shutdown()


@contextmanager
def notebook_in_lab(browser, page_name):
    """Open a copy of a notebook in a private JupyterLab, and choose Run All."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, token = probe.getsockname()[1], secrets.token_hex()
    with tempfile.TemporaryDirectory() as folder:
        name = Path(shutil.copy(ROOT / f"{page_name}.ipynb", folder)).name
        settings = Path(folder, "settings", "@jupyterlab", "notebook-extension")
        settings.mkdir(parents=True)
        (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
        options = [
            *["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"],
            *[f"--IdentityProvider.token={token}", "--expose-app-in-browser"],
            *["--LabApp.news_url=", "--LabApp.extension_manager=readonly"],
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            f"--LabApp.user_settings_dir={folder}/settings",
            f"--LabApp.workspaces_dir={folder}/workspaces",
        ]
        with Path(folder, "lab.log").open("w") as log:
            lab = subprocess.Popen(
                ["jupyter-lab", *options], cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log
            )
        page = browser.new_page(viewport={"width": 1200, "height": 1000})
        try:
            _wait_for_port(port)
            page.set_default_timeout(90_000)
            page.goto(f"http://127.0.0.1:{port}/lab/tree/{name}?token={token}")
            page.wait_for_function(
                "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus"
                " === 'idle'"
            )
            page.get_by_role("menuitem", name="Run", exact=True).click()
            page.locator(".lm-Menu-item[data-command='runmenu:run-all']").click()
            yield page
        finally:
            page.close()
            lab.terminate()
            lab.wait(60)


def _wait_for_port(port):
    for _ in range(600):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise TimeoutError("JupyterLab did not start")
