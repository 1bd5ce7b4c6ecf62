from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator


class ModelSpec(BaseModel):
    """Which model to call. It neither holds nor names a key: see `runs.llm.endpoints`."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    provider: Literal["openai", "anthropic", "compatible"] = "openai"
    name: str = Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")
    base_url: str = Field(default="", max_length=2000)
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, ge=1)
    context_tokens: int = Field(default=100_000, ge=1000)
    # How a structured answer is asked for. Some compatible servers take no JSON schema, and some no tools either.
    structured: Literal["schema", "tool", "prompt"] = "schema"

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or " " in url):
            raise ValueError("give an http or https address, such as http://localhost:8080/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("leave out any password or query: keys belong in the server's environment")
        return url.rstrip("/").removesuffix("/chat/completions")

    @model_validator(mode="after")
    def _compatible_has_an_address(self) -> Self:
        if self.provider == "compatible" and not self.base_url:
            raise ValueError("an OpenAI-compatible model needs a base URL")
        return self

    def __str__(self) -> str:
        return f"{self.provider}/{self.name}"
