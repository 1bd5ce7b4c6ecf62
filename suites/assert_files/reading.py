import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError

from runs.errors import Invalid

Shape = TypeVar("Shape", bound=BaseModel)


def text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise Invalid(f"{path} is not UTF-8 text.") from error
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from error


def shaped(shape: type[Shape], data: Any, where: str) -> Shape:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(f"{where}: {'.'.join(map(str, first['loc'])) or 'the whole'}: {first['msg']}.") from error


def parsed(shape: type[Shape], text: str, where: str) -> Shape:
    try:
        return shaped(shape, json.loads(text), where)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{where} is not JSON: {error}.") from error


def rows_of(shape: type[Shape], path: Path) -> Iterator[Shape]:
    """A file that is absent has none."""
    for number, line in enumerate(text_of(path).split("\n") if path.exists() else (), 1):
        if line.strip():
            yield parsed(shape, line, f"{path}, line {number}")


def yaml_of(path: Path) -> Any:
    try:
        return YAML(typ="safe").load(text_of(path))
    except YAMLError as error:
        raise Invalid(f"{path} is not YAML: {' '.join(str(error).split())}") from error
