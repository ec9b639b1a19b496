"""A real site, rendered once, served on loopback under a path as GitHub Pages does, and a browser to read it."""

import shutil
import threading
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import Error, sync_playwright

from tests.site import studies

WIDTHS = {"desktop": 1280, "phone": 375}
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge", "microsoft-edge")


@dataclass(frozen=True)
class Rendered:
    study: Path
    log: str
    records: dict[Path, bytes]  # as they were before

    @property
    def folder(self) -> Path:
        return self.study / "_site"

    @property
    def pages(self) -> list[str]:
        return sorted(page.relative_to(self.folder).as_posix() for page in self.folder.rglob("*.html"))


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    study = studies.copy_sources(tmp_path_factory.mktemp("site") / "study")
    studies.add_records(study)
    records = studies.records(study)
    return Rendered(study, studies.render(study), records)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def address(rendered):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=rendered.study)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/_site/"
        server.shutdown()


# Not for the whole session: while Playwright is open, other tests can't start an event loop.
@pytest.fixture(scope="module")
def browser():
    found = [{"executable_path": path} for path in map(shutil.which, BROWSERS) if path]
    with sync_playwright() as playwright:
        for choice in (*found, {"channel": "chrome"}, {"channel": "msedge"}, {}):
            try:
                launched = playwright.chromium.launch(**choice)
            except Error:
                continue
            yield launched
            launched.close()
            return
    studies.missing("There is no Chromium, Chrome or Edge. Install one, or run `playwright install chromium`.")


@pytest.fixture
def page(request, browser, address):
    """A tab that fails its test on a console error, or on a request to any other server."""
    width = WIDTHS[getattr(request, "param", "desktop")]
    context = browser.new_context(base_url=address, viewport={"width": width, "height": 800})
    page, faults = context.new_page(), []

    def refuse(route):
        faults.append(f"{page.url} asked for {route.request.url}")
        route.abort()

    context.route(lambda url: not url.startswith(address), refuse)
    page.on("console", lambda message: message.type == "error" and faults.append(f"{page.url}: {message.text}"))
    page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
    yield page
    context.close()
    assert not faults
