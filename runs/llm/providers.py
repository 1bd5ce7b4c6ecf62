"""One request through pydantic-ai. Importing this takes seconds, so only `runs.llm.calls` does, on first use."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import httpx2
from anthropic import AsyncAnthropic
from openai import AsyncOpenAI
from pydantic import BaseModel
from pydantic_ai import exceptions as failures
from pydantic_ai import messages as wire
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from runs.llm.endpoints import Endpoint
from runs.llm.errors import ContextOverflow, ModelError, NotConfigured, Refused, Unavailable, Unreadable
from runs.llm.messages import Message, Reply, Tool, ToolCall, Usage, user
from runs.llm.spec import ModelSpec
from runs.text import storable

PLAIN_HEADERS = {
    "host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent",
    "anthropic-version", "anthropic-beta",
}  # fmt: skip
# Anthropic needs a limit, and counts it against the context window.
ANTHROPIC_MAX_TOKENS = 8192
FILTER_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}
# Compatible servers have no common code for an overflow, and pydantic-ai knows the wording of only some.
TOO_LONG = re.compile(
    r"(exceed|greater than|longer than).{0,40}(context (size|length|window)|maximum number of tokens)"
    r"|maximum prompt length",
    re.IGNORECASE,
)


async def request(
    spec: ModelSpec,
    endpoint: Endpoint,
    messages: Sequence[Message],
    tools: Sequence[Tool],
    output: type[BaseModel] | None,
    seed: int | None,
) -> Reply[None]:
    """A structured answer comes back unparsed, as the reply's text."""
    model = model_for(spec, endpoint)
    chosen = {"temperature": spec.temperature, "max_tokens": spec.max_tokens}
    if spec.provider == "anthropic":
        chosen["max_tokens"] = spec.max_tokens or ANTHROPIC_MAX_TOKENS
    else:
        chosen["seed"] = seed
    settings: Any = {name: value for name, value in chosen.items() if value is not None}
    parameters = _parameters(spec, model, tools, output)
    try:
        response = await model.request(_to_wire(messages, spec), ModelSettings(**settings), parameters)
    except Exception as error:  # The SDKs raise anything at all on a body that is JSON of the wrong shape.
        raise _translate(error, spec, endpoint) from None
    return _from_wire(response, spec, parameters)


@lru_cache(maxsize=256)
def model_for(spec: ModelSpec, endpoint: Endpoint) -> Model:
    anthropic = spec.provider == "anthropic"
    # Always an explicit key, or the SDKs would look for one of their own. Retries and timeouts are `complete`'s.
    options: dict[str, Any] = {
        "base_url": endpoint.url,
        "api_key": endpoint.key or "none",
        "max_retries": 0,
        "timeout": httpx2.Timeout(3600, connect=5),
        "http_client": _connections(endpoint, anthropic),
    }
    if anthropic:
        return AnthropicModel(spec.name, provider=AnthropicProvider(anthropic_client=AsyncAnthropic(**options)))
    # Every compatible server knows `max_tokens`; not all know its successor.
    older = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False, supports_json_schema_output=True)
    provider = OpenAIProvider(openai_client=AsyncOpenAI(**options))
    return OpenAIChatModel(spec.name, provider=provider, profile=older if spec.provider == "compatible" else None)


@lru_cache(maxsize=64)
def _connections(endpoint: Endpoint, anthropic: bool) -> httpx2.AsyncClient:
    async def only_its_own_key(request: httpx2.Request) -> None:
        """The SDKs add headers from the environment, which are meant for the usual endpoint alone."""
        for name in set(request.headers) - PLAIN_HEADERS:
            del request.headers[name]
        key = endpoint.key or "none"
        request.headers.update({"x-api-key": key} if anthropic else {"authorization": f"Bearer {key}"})

    return httpx2.AsyncClient(
        event_hooks={"request": [] if endpoint.usual else [only_its_own_key]},
        follow_redirects=False,
        # No cap, so that a live verdict never waits for a connection behind bulk work.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=60),
    )


@lru_cache(maxsize=256)
def _schema(output: type[BaseModel]) -> dict[str, Any]:
    return output.model_json_schema()


def _parameters(
    spec: ModelSpec, model: Model, tools: Sequence[Tool], output: type[BaseModel] | None
) -> ModelRequestParameters:
    offered = [
        ToolDefinition(
            name=tool.name, description=tool.description, parameters_json_schema=tool.parameters, strict=False
        )
        for tool in tools
    ]
    if output is None:
        return ModelRequestParameters(function_tools=offered)
    name, schema = output.__name__, _schema(output)
    if spec.structured == "tool" or (
        spec.structured == "schema" and not model.profile.get("supports_json_schema_output")
    ):
        answer = ToolDefinition(
            name=name, description="Give your answer.", parameters_json_schema=schema, kind="output"
        )
        return ModelRequestParameters(output_mode="tool", output_tools=[answer], allow_text_output=False)
    return ModelRequestParameters(
        output_mode="native" if spec.structured == "schema" else "prompted",
        output_object=OutputObjectDefinition(schema, name),
    )


def _to_wire(messages: Sequence[Message], spec: ModelSpec) -> list[wire.ModelMessage]:
    tool_of = {call.id: call.name for message in messages for call in message.tool_calls}
    turns: list[wire.ModelMessage] = []
    for message in messages if spec.provider == "anthropic" else _joined(messages):
        text = storable(message.text)
        if message.role == "assistant":
            calls = [wire.ToolCallPart(call.name, call.arguments, call.id) for call in message.tool_calls]
            turns.append(wire.ModelResponse([*([wire.TextPart(text)] if text else []), *calls]))
            continue
        part: wire.ModelRequestPart
        if message.role == "system":
            part = wire.SystemPromptPart(text)
        elif message.role == "tool":
            part = wire.ToolReturnPart(tool_of.get(message.call_id, ""), text, message.call_id)
        else:
            cached = message.cache and spec.provider == "anthropic"
            part = wire.UserPromptPart([text, wire.CachePoint()] if cached else text)
        if turns and isinstance(last := turns[-1], wire.ModelRequest):
            last.parts = [*last.parts, part]
        else:
            turns.append(wire.ModelRequest([part]))
    return turns


def _joined(messages: Sequence[Message]) -> Iterator[Message]:
    """Many chat templates insist that user and assistant take turns."""
    for role, group in groupby(messages, lambda message: message.role):
        if role == "user":
            yield user("\n".join(message.text for message in group))
        else:
            yield from group


def _from_wire(response: wire.ModelResponse, spec: ModelSpec, parameters: ModelRequestParameters) -> Reply[None]:
    usage = Usage(
        input_tokens=response.usage.input_tokens, output_tokens=response.usage.output_tokens, cost=_cost(response, spec)
    )
    if response.finish_reason == "content_filter":
        refusal = Refused(f"The provider of {spec} refused to answer.")
        refusal.usage = usage
        raise refusal
    text, calls = response.text or "", response.tool_calls
    if parameters.output_tools and len(calls) == 1:
        text, calls = calls[0].args_as_json_str(), []
    return Reply(
        text=text,
        tool_calls=tuple(
            ToolCall(id=call.tool_call_id, name=call.tool_name, arguments=_arguments(call)) for call in calls
        ),
        output=None,
        truncated=response.finish_reason == "length",
        usage=usage,
    )


def _arguments(call: wire.ToolCallPart) -> dict[str, Any]:
    """What a model wrote is kept even where it is not a JSON object."""
    try:
        arguments = json.loads(call.args) if isinstance(call.args, str) and call.args else call.args or {}
    except ValueError:
        arguments = call.args
    return arguments if isinstance(arguments, dict) else {"unparsed": call.args}


def list_price(spec: ModelSpec, input_tokens: int, output_tokens: int) -> float | None:
    usage = RequestUsage(input_tokens=input_tokens, output_tokens=output_tokens)
    return _cost(wire.ModelResponse([], usage=usage, model_name=spec.name, provider_name=spec.provider), spec)


def _cost(response: wire.ModelResponse, spec: ModelSpec) -> float | None:
    if response.usage.cost is not None:
        return float(response.usage.cost)
    if spec.provider == "compatible":
        return None  # The same name on another host has another price.
    try:
        return float(response.cost().total_price)
    except (LookupError, ValueError):
        return None


def _translate(error: Exception, spec: ModelSpec, endpoint: Endpoint) -> ModelError:
    said = _said(error, endpoint)
    status = getattr(error, "status_code", 0)
    match error:
        case _ if isinstance(error, failures.ModelContextWindowExceededError) or (
            status in (400, 413, 422) and TOO_LONG.search(said)
        ):
            return ContextOverflow(f"The prompt does not fit the context window of {spec}: {said}")
        case _ if isinstance(error, failures.ContentFilterError) or (
            getattr(error, "provider_error_code", None) in FILTER_CODES
        ):
            return Refused(f"The provider of {spec} refused the request: {said}")
        case failures.ModelQuotaExceededError():
            return NotConfigured(f"The account behind {spec} is out of quota: {said}")
        case _ if status in (401, 403):
            return NotConfigured(f"{spec} refused access (HTTP {status}). {endpoint.key_advice}")
        case failures.ModelConnectionError():
            return Unavailable(f"{spec} could not be reached: {said}")
        case failures.ModelAPIError() if status in (408, 409, 429) or status >= 500:
            return Unavailable(f"{spec} answered HTTP {status}: {said}", retry_after=error.retry_after)
        case _ if status or isinstance(error, failures.UserError):
            return NotConfigured(f"{spec} did not take the request. Check its name, address and settings: {said}")
    return Unreadable(f"{spec} did not answer in its provider's protocol ({type(error).__name__}). Check its address.")


def _said(error: Exception, endpoint: Endpoint) -> str:
    """The provider's own sentence. Any other body is left out: the address may not be a model's at all."""
    body = getattr(error, "body", None)
    while isinstance(body, dict) and "error" in body:
        body = body["error"]
    if isinstance(body, dict) and "message" in body:
        said = str(body["message"])
    elif isinstance(error, failures.ModelHTTPError):
        said = f"HTTP {error.status_code}, with no reason given"
    else:
        said = str(error)
    return storable(said.replace(endpoint.key, "[key]") if endpoint.key else said)[:400]
