"""Chromium, signed in as a reviewer."""

from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from reviewer.accounts.people import create_user
from runs.actors import CONSOLE
from tests.support.browser import UNFLAGGED, chromium_path, signed_in
from tests.support.processes import Server


@contextmanager
def reviewers_page(server: Server) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), **UNFLAGGED)
        page = signed_in(browser, server, create_user(CONSOLE, "benchmark", "reviewer"))
        page.set_default_timeout(180_000)
        yield page
        browser.close()
