from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class ModelSpec(BaseModel):
    """Which model to call. It never holds a key: those stay in the environment."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    provider: Literal["openai", "anthropic", "compatible"] = "openai"
    name: str = Field(min_length=1, max_length=200)
    base_url: str = ""
    # The environment variable that holds the key, where it is not the provider's usual one.
    key_variable: str = ""
    temperature: float | None = None
    max_tokens: int | None = None
    context_tokens: int = Field(default=100_000, ge=1000)

    def __str__(self) -> str:
        return f"{self.provider}/{self.name}"
