import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from reviewer.accounts.models import Refusal
from reviewer.accounts.people import deactivate
from reviewer.panel.sockets import RECHECK_SECONDS
from runs.actors import CONSOLE
from tests.security.drivers import CopiedCookie
from tests.support.cast import Panel


def cookie(user):
    return {"Cookie": f"sessionid={Panel(user).session.session_key}"}


def opened(server, headers, origin="", path="/ws/"):
    origin = server.url if origin == "" else origin
    return connect(f"ws://localhost:{server.port}{path}", origin=origin, additional_headers=headers, proxy=None)


def admits(*args, **kwargs):
    try:
        with opened(*args, **kwargs) as socket:
            return socket.recv(30) == '["*"]'
    except InvalidStatus:
        return False


def closing_code(socket, seconds):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            socket.recv(seconds)
    return closed.value.rcvd.code


def test_the_socket_admits_every_role_and_nobody_else(server, reviewer, admin, auditor, key):
    callers = {user.role: cookie(user) for user in (reviewer, admin, auditor)}
    callers |= {"anonymous": {}, "agent": {"Authorization": f"Bearer {key.secret}"}}
    callers["agent, in the cookie"] = {"Cookie": f"sessionid={key.secret}"}
    assert {name for name, headers in callers.items() if admits(server, headers)} == {"reviewer", "admin", "auditor"}
    assert not admits(server, callers["admin"], path="/api/v1/")


def test_the_socket_refuses_another_origin_and_records_it(server, reviewer):
    for origin in (None, "null", "https://example.com", "http://localhost:1", f"{server.url}.example.com"):
        assert not admits(server, cookie(reviewer), origin)
    assert set(Refusal.objects.values_list("reason", "user")) == {("origin", reviewer.pk)}


@pytest.mark.parametrize("change", ["role", "deactivate"])
def test_revocation_closes_an_open_socket_without_waiting_for_its_recheck(server, reviewer, admin, change):
    with opened(server, cookie(reviewer)) as socket, opened(server, cookie(admin)) as bystander:
        socket.recv(30)
        CopiedCookie(server, admin).post("/people/", f"/people/{reviewer.pk}/{change}/", {"role": "auditor"})
        assert closing_code(socket, RECHECK_SECONDS / 2) == 4403
        assert bystander.ping().wait(30)


def test_an_open_page_is_signed_out_even_if_no_announcement_reaches_it(human, reviewer, monkeypatch):
    page = human(reviewer)
    page.goto("/")
    expect(page.locator("body")).to_have_attribute("data-socket", "open")
    for module in ("credentials", "people"):
        monkeypatch.setattr(f"reviewer.accounts.{module}.announce", lambda *topics: None)
    deactivate(CONSOLE, reviewer)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_no_inline_script_runs_and_no_page_can_be_framed(server, human):
    page = human()
    page.goto("/signin/")
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = true'}))")
    assert page.evaluate("window.ran") is None
    page.faults.clear()
    for path in ("/signin/", "/absent/"):
        headers = httpx.get(server.url + path, verify=False).headers
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]
