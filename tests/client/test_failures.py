import dataclasses
import json
import threading
from pathlib import Path

import pytest

from pausegate_client import Denied, Gate, Image, Misconfigured
from tests.client.stub import HANG_UP, answer, serving


def test_a_retry_keeps_its_request_id_and_a_new_call_gets_another(stub):
    stub.script(HANG_UP, (503, {}), (429, {}, ("Retry-After", "0")), answer("allowed"))
    run = Gate(stub.url, "key").run("r")
    assert run.ask("bash", {}, call_id="same").allowed
    assert run.ask("bash", {}, call_id="same").allowed
    *retried, new = [body["request_id"] for _, body in stub.requests]
    assert len(retried) == 4
    assert set(retried) == {retried[0]} != {new}


@pytest.mark.parametrize(
    "reply",
    [
        (200, b"<html>Sign in to the wifi</html>"),
        (200, b'["allowed"]'),
        (200, {"status": "allowed"}),
        (204, b""),
        answer("Allowed"),
        answer(True),
        (401, {"id": "a1", "status": "allowed"}),
        (500, {"id": "a1", "status": "allowed"}),
        HANG_UP,
    ],
)
def test_nothing_but_allowed_lets_a_tool_run(stub, reply):
    ran = []
    tool = Gate(stub.url, "key", retry_seconds=0).run("r").guard(lambda: ran.append(1))
    tool()
    stub.script(reply)
    with pytest.raises(Denied):
        tool()
    assert ran == [1]


def test_a_server_that_cannot_be_reached_means_no(closed_url):
    refusal = Gate(closed_url, "key", retry_seconds=0.1).run("r").ask("bash")
    assert (bool(refusal), refusal.reason) == (False, "unreachable")
    assert closed_url in refusal.message


def test_a_server_that_never_answers_means_no_at_the_timeout(stub, monkeypatch):
    monkeypatch.setattr("pausegate_client.question.WITHDRAW_SECONDS", 0.1)
    over = threading.Event()
    stub.reply = lambda *_: over.wait() and HANG_UP
    assert Gate(stub.url, "key", timeout=0.2).run("r").ask("bash").reason == "unreachable"
    over.set()


def test_the_key_never_follows_a_redirect(stub):
    with serving() as elsewhere:
        stub.script((302, b"", ("Location", f"{elsewhere.url}/api/v1/actions")))
        refusal = Gate(stub.url, "key").run("r").ask("bash")
        assert (refusal.allowed, elsewhere.requests) == (False, [])
    assert "redirect" in refusal.message


def test_a_hold_is_awaited_through_an_outage_that_a_new_action_would_not_wait_out(stub):
    stub.script(answer("pending", expires_in=600), HANG_UP, HANG_UP, answer("allowed"))
    assert Gate(stub.url, "key", retry_seconds=0).run("r").ask("bash").allowed


@pytest.mark.parametrize(("last_word", "allowed"), [("denied", False), ("allowed", True)])
def test_giving_up_withdraws_and_a_reviewer_who_came_first_wins(stub, last_word, allowed):
    stub.reply = lambda path, _: answer(last_word if path.endswith("withdraw") else "pending")
    assert Gate(stub.url, "key", timeout=0.3).run("r").ask("bash").allowed is allowed
    assert stub.requests[-1][0] == "actions/a1/withdraw"


def test_an_event_that_the_server_rejects_becomes_a_note_and_the_run_goes_on(stub):
    kept = []

    def reply(path, body):
        if "poison" in json.dumps(body):
            return 413, b"Request Entity Too Large"
        kept.extend(body.get("events", ()))
        return answer("allowed")

    stub.reply = reply
    run = Gate(stub.url, "key").run("r")
    for text in ("before", "poison", "after"):
        run.message("user", text)
    assert run.ask("bash").allowed
    before, note, after = [event["content"] for event in kept]
    assert (before[0]["text"], after[0]["text"]) == ("before", "after")
    assert "left out" in note
    assert len(run.outbox) == 0


def test_events_wait_out_an_outage(stub):
    run = Gate(stub.url, "key", retry_seconds=0).run("r")
    run.message("user", "kept")
    stub.script(HANG_UP, answer("allowed"))
    assert not run.ask("bash")
    assert run.ask("bash")
    assert stub.requests[-1][1]["events"][0]["content"] == [{"type": "text", "text": "kept"}]


def test_huge_results_are_cut_and_huge_arguments_refused(stub):
    run = Gate(stub.url, "key").run("r")
    run.result("c", ["start" + "x" * 3_000_000 + "end", Image(bytes(9_000_000), "image/png")])
    refusal = run.ask("write", {"text": "x" * 32_000_001})
    assert "at most 32,000,000 bytes" in refusal.message
    text, image = stub.sent("events")[0]["content"]
    assert (text["text"][:5], text["text"][-3:]) == ("start", "end")
    assert "2,000,008 characters left out" in text["text"]
    assert image == {"type": "image", "media_type": "image/png", "size": 9_000_000}
    assert run.ask("bash").allowed


def test_odd_arguments_reach_the_reviewer_readable(stub):
    @dataclasses.dataclass
    class Login:
        user: str
        password: str = dataclasses.field(repr=False)

    class Broken:
        def __repr__(self):
            raise RuntimeError

    loop = []
    loop.append(loop)
    odd = [b"rm \xff", float("nan"), Path("/etc"), Login("a", "secret"), Broken(), loop, {1: "a", "1": "b"}, {3}]
    Gate(stub.url, "key").run("r").ask("tool", odd)
    assert stub.requests[0][1]["arguments"] == [
        "rm \\xff", "nan", "/etc", {"user": "a"}, "[unreadable Broken]", ["[refers to itself]"],
        {"1": "a", "1'": "b"}, [3],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PAUSEGATE_URL", ""),
        ("PAUSEGATE_URL", "localhost:8000"),
        ("PAUSEGATE_URL", "http://localhost:port"),
        ("PAUSEGATE_KEY", ""),
        ("PAUSEGATE_KEY", "two\nlines"),
        ("PAUSEGATE_TIMEOUT", "10m"),
        ("PAUSEGATE_TIMEOUT", "0"),
        ("PAUSEGATE_TIMEOUT", "nan"),
    ],
)
def test_a_bad_setting_is_named(stub, monkeypatch, name, value):
    monkeypatch.setenv("PAUSEGATE_URL", f" {stub.url}/api/v1/\r\n")
    monkeypatch.setenv("PAUSEGATE_KEY", "key\n")
    assert Gate().run().ask("bash").allowed
    assert stub.requests[0][0] == "actions"
    monkeypatch.setenv(name, value)
    with pytest.raises(Misconfigured, match=name):
        Gate()
