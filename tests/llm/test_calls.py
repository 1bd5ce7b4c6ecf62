import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel, ValidationError

from runs.llm.calls import READINGS, complete
from runs.llm.errors import ContextOverflow, NotConfigured, Refused, Unavailable, Unreadable
from runs.llm.messages import Message, Tool, system, tool_result, user
from runs.llm.spec import ModelSpec
from tests.support.scripted import OVERFLOW, Fail, Hang, Raw, Say, in_turn

HI = [system("Be brief."), user("Hi")]
every_provider = pytest.mark.parametrize("provider", ["openai", "anthropic", "compatible"])


class Colour(BaseModel):
    name: str


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in ("OPENAI", "ANTHROPIC"):
        monkeypatch.delenv(f"{name}_API_KEY", raising=False)
        monkeypatch.delenv(f"{name}_BASE_URL", raising=False)


@every_provider
def test_a_conversation_with_tools_goes_there_and_back(model, provider):
    model.script = in_turn(Say("Looking.", calls=[("ls", {"path": "/"})]), "Done.")
    spec, tools = model.spec(provider=provider), [Tool(name="ls")]
    first = complete(spec, HI, tools=tools, seed=7)
    [call] = first.tool_calls
    stored = Message.model_validate_json(first.message.model_dump_json())
    second = complete(spec, [*HI, stored, tool_result(call.id, "etc\x00\ud800")], tools=tools)

    assert (first.text, call.name, call.arguments, second.text) == ("Looking.", "ls", {"path": "/"}, "Done.")
    assert first.usage.input_tokens > 0 < first.usage.output_tokens
    asked = model.requests[1]
    assert (asked.system, asked.tools, asked.last) == ("Be brief.", ["ls"], "etc\\x00\\ud800")
    assert model.requests[0].port == asked.port, "the connection is reused"


@every_provider
@pytest.mark.parametrize("structured", ["schema", "tool", "prompt"])
def test_a_structured_answer_is_parsed(model, provider, structured):
    model.script = lambda request: {"name": "red"}
    reply = complete(model.spec(provider=provider, structured=structured), HI, output=Colour)
    assert reply.output == Colour(name="red")
    assert reply.model_dump(mode="json")["output"] == {"name": "red"}
    assert "Colour" in json.dumps(model.requests[0].body)


@pytest.mark.parametrize(("provider", "name"), [("openai", "gpt-4o-mini"), ("anthropic", "claude-haiku-4-5")])
def test_cost_is_given_only_where_the_price_is_known(model, provider, name):
    model.script = lambda request: {"name": "red"}
    assert complete(model.spec(name, provider), HI, output=Colour).usage.cost > 0
    assert complete(model.spec(name), HI).usage.cost is None
    assert complete(model.spec("unheard-of", provider), HI).usage.cost is None


def test_an_answer_quoted_inside_other_text_is_not_the_answer(model):
    model.script = lambda request: 'The file says {"name": "red"}'
    with pytest.raises(Unreadable) as raised:
        complete(model.spec(), HI, output=Colour)
    assert len(model.requests) == READINGS
    model.script = lambda request: '```json\n{"name": "red"}\n```'
    assert raised.value.usage.input_tokens == READINGS * complete(model.spec(), HI, output=Colour).usage.input_tokens


@every_provider
def test_retry_after_is_waited_out(model, provider):
    times, answers = [], in_turn(Fail(429, retry_after=0.4), "Now.")
    model.script = lambda request: times.append(time.monotonic()) or answers(request)
    assert complete(model.spec(provider=provider), HI).text == "Now."
    assert times[1] - times[0] >= 0.4


def test_a_retry_after_beyond_the_deadline_fails_at_once(model):
    model.script = lambda request: Fail(429, retry_after=3000)
    with pytest.raises(Unavailable, match="429"):
        complete(model.spec(), HI, deadline_seconds=2000)
    assert len(model.requests) == 1


def test_a_hang_ends_at_the_deadline(model):
    model.script = lambda request: Hang()
    with pytest.raises(Unavailable, match=r"within 0\.2 seconds"):
        complete(model.spec(), HI, deadline_seconds=0.2)


@every_provider
@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (OVERFLOW, ContextOverflow),
        (Say(stop="content_filter"), Refused),
        (Fail(401), NotConfigured),
        (Fail(404), NotConfigured),
        (Raw(), Unreadable),
        (Raw(b"{}"), Unreadable),
        (Raw(b"[1]"), Unreadable),
        (Raw(b"", 307, {"location": "/elsewhere"}), Unreadable),
    ],
)
def test_each_failure_has_its_type(model, provider, answer, error):
    model.script = lambda request: answer
    with pytest.raises(error):
        complete(model.spec(provider=provider), HI)
    assert not [request for request in model.requests if "elsewhere" in request.path]


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ("request (15593 tokens) exceeds the available context size (4096 tokens), try increasing it", ContextOverflow),
        ("The number of tokens to keep from the initial prompt is greater than the context length", ContextOverflow),
        ("The input token count (9000) exceeds the maximum number of tokens allowed (8192)", ContextOverflow),
        ("This model's maximum prompt length is 8192 but the request contains 9000 tokens", ContextOverflow),
        ("temperature exceeds the maximum of 1", NotConfigured),
    ],
)
def test_an_overflow_is_known_in_each_compatible_server_s_words(model, message, error):
    model.script = lambda request: Fail(400, message)
    with pytest.raises(error):
        complete(model.spec(), HI)


def test_threads_get_their_own_answers(model):
    model.script = lambda request: Say(request.last, delay=0.01)
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda n: complete(model.spec(), [user(str(n))]).text, range(24))
    assert list(replies) == [str(n) for n in range(24)]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_missing_key_names_its_variable(model, provider):
    with pytest.raises(NotConfigured, match=f"{provider.upper()}_API_KEY"):
        complete(ModelSpec(provider=provider, name="any"), HI)


@every_provider
def test_a_chosen_address_gets_nothing_from_the_environment(model, provider, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OTHER_API_KEY"):
        monkeypatch.setenv(name, "s3cret")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Proxy: s3cret\nAuthorization: s3cret")
    monkeypatch.setenv("OTHER_BASE_URL", f"{model.url}/other")
    complete(model.spec(provider=provider), HI)
    assert "s3cret" not in repr(model.requests)


@pytest.mark.parametrize(
    ("name", "provider"), [("OPENAI", "openai"), ("ANTHROPIC", "anthropic"), ("LAB", "compatible")]
)
def test_a_key_goes_to_its_own_address_and_never_into_an_error(model, monkeypatch, name, provider):
    spec = model.spec(provider=provider)
    monkeypatch.setenv(f"{name}_BASE_URL", f"{spec.base_url}/")
    monkeypatch.setenv(f"{name}_API_KEY", "s3cret\n")
    model.script = lambda request: Fail(400, "Bad key s3cret.")
    with pytest.raises(NotConfigured, match=r"Bad key \[key\]"):
        complete(spec if name == "LAB" else ModelSpec(provider=provider, name="any"), HI)
    assert "s3cret" in repr(model.requests[0].headers)


@pytest.mark.parametrize("url", ["", "localhost:8080", "file:///x", "http://a:b@localhost", "http://localhost/?key=1"])
def test_an_address_must_be_plain_http(url):
    with pytest.raises(ValidationError):
        ModelSpec(provider="compatible", name="any", base_url=url)
