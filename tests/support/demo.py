"""`serve --demo`, as a newcomer starts it and enters it."""

import re

from tests.support.browser import signed_in
from tests.support.processes import Server, eventually


def demo(folder, **env):
    unset = dict.fromkeys(["DATABASE_URL", "REDIS_URL", "PAUSEGATE_PRESENCE"], "")
    return Server({**unset, "PAUSEGATE_DATA_DIR": str(folder), **env}, "--demo")


def enter(browser, server):
    """A page on the queue, through the link that the server printed."""
    page = signed_in(browser, server, None)
    page.goto(eventually(lambda: re.search(r"http\S+/join/\S+", server.output))[0])
    page.locator("main button").first.click()
    page.wait_for_selector(".queue-row")
    return page
