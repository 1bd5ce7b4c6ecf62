from playwright.sync_api import expect

from tests.support.cast import RISKY


def test_a_new_hold_appears_in_the_queue_and_the_title(human, reviewer, api):
    page = human(reviewer)
    page.goto("/")
    expect(page.get_by_text("Nothing is paused")).to_be_visible()
    expect(page.locator("body")).to_have_attribute("data-socket", "open")
    api.post("/actions", json={"run": "deploy", "request_id": "1", "tool": "bash", "arguments": {"command": RISKY}})
    # Sooner than the page's own timer, so the socket brought it.
    expect(page.locator(".queue-row")).to_contain_text(RISKY, timeout=8000)
    expect(page).to_have_title("(1) Queue · Pausegate")
