"""Reading users' files, with refusals that name the file, the key and the likely fix."""

import difflib
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import AfterValidator, BaseModel, ValidationError
from pydantic_core import ErrorDetails

from push_core.errors import InputError
from push_core.files.yaml_text import load_yaml

Model = TypeVar("Model", bound=BaseModel)
_MAX_PROBLEMS_SHOWN = 5


def readable_up_to(newest: int) -> AfterValidator:
    """Validates the `version` of a stored format. Keys that an older file lacks take their defaults."""

    def check(version: int) -> int:
        if not 1 <= version <= newest:
            remedy = "upgrade planar-push" if version > newest else f"write {newest}"
            raise ValueError(f"this release reads up to version {newest}, not {version}; {remedy}")
        return version

    return AfterValidator(check)


def read_limited(path: Path, max_bytes: int) -> bytes:
    """The content of a file that is no larger than `max_bytes`."""
    try:
        with path.open("rb") as file:
            content = file.read(min(path.stat().st_size or max_bytes, max_bytes) + 1)  # A pipe has no size.
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes / 1e6:g} MB")
    return content


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file atomically, keeping its owner, its mode and any symbolic link to it."""
    real = path.resolve()
    draft = real.with_name(f".{real.name}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if real.exists():
            with suppress(PermissionError):  # Only root may give a file away, as it must in a container.
                os.chown(draft, real.stat().st_uid, real.stat().st_gid)
            shutil.copymode(real, draft)
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)


def parse_yaml(model: type[Model], text: str | bytes, source: str) -> Model:
    """Validate a YAML document against a model, or raise `InputError`."""
    return validate(model, load_yaml(text, source), source)


def parse_json(model: type[Model], text: str | bytes, source: str) -> Model:
    """Validate a JSON document against a model, or raise `InputError`."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: damaged, so restore it from a copy: {error}") from None
    return validate(model, content, source)


def validate(model: type[Model], content: Any, source: str) -> Model:
    """Validate plain data against a model, or raise `InputError`."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        # Another version has other keys, and they are no mistakes.
        problems = [problem for problem in error.errors() if problem["loc"] == ("version",)] or error.errors()
        lines = [f"{source}: {_explain(model, problem)}" for problem in problems[:_MAX_PROBLEMS_SHOWN]]
        raise InputError("\n".join(lines)) from None


def _explain(model: type[BaseModel], problem: ErrorDetails) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    key = key.lstrip(".").removesuffix(".[key]")
    if problem["type"] == "extra_forbidden":
        return f"{key}: unknown key{_hint(model, str(problem['loc'][-1]))}"
    if problem["type"] in ("model_type", "dict_type"):
        return f"{key or 'the file'} should hold keys and values, as in `key: value`"
    if problem["type"] == "tuple_type":
        return f"{key} should be a list: begin each item with `- `, or put them all in [ ]"
    if problem["type"] == "missing":
        return f"{key} is missing; add it"
    return f"{key or 'the file'}: {problem['msg'].removeprefix('Value error, ')}"


def _hint(model: type[BaseModel], key: str) -> str:
    schema = model.model_json_schema()
    sections = [schema, *schema.get("$defs", {}).values()]
    known = {name for section in sections for name in section.get("properties", {})}
    if key in known:
        return "; it belongs in another section, so check its indentation"
    close = difflib.get_close_matches(key.lower(), sorted(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""
