"""Reading users' files, with refusals that name the file, the key and the likely fix."""

import difflib
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from push_core.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
_MAX_PROBLEMS_SHOWN = 5


def read_limited(path: Path, max_bytes: int) -> bytes:
    """The content of a file that is no larger than `max_bytes`."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes / 1e6:g} MB")
    return content


class _UniqueKeyLoader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would keep the last."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"{key.value} is given twice; keep one", key.start_mark
                    )
                seen.add(key.value)
        return node


def parse_yaml(model: type[Model], text: str | bytes, source: str) -> Model:
    """Validate a YAML document against a model, or raise `InputError`."""
    try:
        content = yaml.load(text, _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source}: not readable as YAML in UTF-8: {error}") from None
    return validate(model, content, source)


def validate(model: type[Model], content: Any, source: str) -> Model:
    """Validate plain data against a model, or raise `InputError`."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        problems = [_explain(model, problem) for problem in error.errors()[:_MAX_PROBLEMS_SHOWN]]
        raise InputError("\n".join(f"{source}: {problem}" for problem in problems)) from None


def _explain(model: type[BaseModel], problem: ErrorDetails) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
    if problem["type"] == "extra_forbidden":
        return f"{key}: unknown key{_hint(model, str(problem['loc'][-1]))}"
    if problem["type"] == "model_type":
        return f"{key or 'the file'} should hold keys and values, as in `key: value`"
    return f"{key}: {problem['msg'].removeprefix('Value error, ')}"


def _hint(model: type[BaseModel], key: str) -> str:
    schema = model.model_json_schema()
    sections = [schema, *schema.get("$defs", {}).values()]
    known = {name for section in sections for name in section.get("properties", {})}
    if key in known:
        return "; it belongs in another section, so check its indentation"
    close = difflib.get_close_matches(key.lower(), sorted(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""
