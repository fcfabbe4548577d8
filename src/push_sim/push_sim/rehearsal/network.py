"""Making sure that a rehearsal cannot reach a real robot."""

import psutil

from push_core import InputError

ADDRESS = "127.0.0.1"
_LOOPBACK = "lo"


def interfaces_up() -> list[str]:
    """The interfaces of this process's network namespace that are up, with or without a cable."""
    return [name for name, state in psutil.net_if_stats().items() if "up" in state.flags.split(",")]


def check_isolated(interfaces: list[str]) -> None:
    """Raise `InputError` unless loopback alone is up."""
    if others := [name for name in interfaces if name != _LOOPBACK]:
        raise InputError(
            f"a rehearsal could reach a real robot through {', '.join(others)}; run it and the driver in a "
            "network namespace of their own: `unshare --map-root-user --net`, then `ip link set lo up`"
        )
    if not interfaces:
        raise InputError("the loopback interface is down; run `ip link set lo up`")
