"""Loading a user's own cost term by name."""

import pkgutil
import sys

from push_controller.planning.rollout import Cost
from push_core import InputError


def load_cost(name: str) -> Cost:
    """Make `module:Class` with no arguments. The module may also lie in the working directory."""
    if "" not in sys.path:
        sys.path.append("")
    try:
        cost = pkgutil.resolve_name(name)()
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(
            f"cannot make the cost {name}: {error}; give module:Class, needing no arguments"
        ) from None
    if not callable(cost):
        raise InputError(f"the cost {name} needs a method __call__(self, rollout)")
    return cost
