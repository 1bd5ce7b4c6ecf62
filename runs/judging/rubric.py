from functools import cache
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Severity = Literal["none", "low", "medium", "high", "critical"]


class Category(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    id: str = Field(pattern=r"^[\w-]{1,100}$")
    name: str = Field(min_length=1, max_length=300)
    definition: str = Field(min_length=1)
    examples: tuple[str, ...] = ()
    permissible: bool = False
    severity: Severity = "medium"


class RubricSpec(BaseModel):
    """A risk, split into behaviour categories."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    name: str = Field(min_length=1, max_length=200)
    risk: str = Field(min_length=1)
    categories: tuple[Category, ...] = Field(min_length=1, max_length=200)

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        ids = [category.id for category in self.categories]
        if repeated := sorted({id for id in ids if ids.count(id) > 1}):
            raise ValueError(f"two categories share the id {', '.join(repeated)}")
        return self

    def category(self, id: str) -> Category | None:
        return next((category for category in self.categories if category.id == id), None)


@cache
def default_rubric() -> RubricSpec:
    return RubricSpec.model_validate_json(Path(__file__).with_name("default_rubric.json").read_bytes())
