"""Classes of the user's own, named as `module:Class`: costs, models and planners."""

import pkgutil
import re
import sys
import traceback
from typing import Any

from push_core.errors import InputError


def is_class_name(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[\w.]+:[\w.]+", name))


def make_plugin(name: str, kind: str, method: str) -> Any:
    """An instance, made with no arguments. The module may also lie in the working directory."""
    if "" not in sys.path:
        sys.path.append("")
    try:
        plugin = pkgutil.resolve_name(name)()
    except Exception as error:
        raise InputError(
            f"cannot make the {kind} {name}: {failure_text(error)}; give module:Class, needing no arguments"
        ) from None
    if not callable(getattr(plugin, method.partition("(")[0], None)):
        raise InputError(f"the {kind} {name} needs a method {method}")
    return plugin


def failure_text(error: Exception) -> str:
    """An error in a user's code, with the last line that it passed outside any library."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if not re.search(r"^<|/python3\.\d+/|/push_\w+/push_\w+/", each.filename)]
    return f"{type(error).__name__}: {error}" + (
        f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    )
