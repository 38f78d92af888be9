"""Takes the README's pictures and the link preview from the built welcome page."""

from playwright.sync_api import sync_playwright

from book._tools.contents import PAGES, ROOT
from book._tools.harness import NO_BROWSER, launch_chromium

PICTURES = {
    "book/_static/preview.png": "#explorer-cafes[data-state=ready] .dh-stage",
    "book/collapse.png": "#explorer-collapse[data-state=ready] .dh-stage",
    "book/harm.png": "#does-it-matter .dh-figure > div",
}

if __name__ == "__main__":
    with sync_playwright() as playwright:
        if (browser := launch_chromium(playwright)) is None:
            raise SystemExit(NO_BROWSER)
        page = browser.new_page(
            viewport={"width": 1366, "height": 2400}, device_scale_factor=1.6
        )
        page.goto((ROOT / "_build" / "html" / f"{PAGES[0]}.html").as_uri())
        page.evaluate("window.deephierSettled")
        for path, selector in PICTURES.items():
            page.locator(selector).first.screenshot(path=ROOT / path)
