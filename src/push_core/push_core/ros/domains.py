"""Claiming a ROS domain or a namespace that nothing else on this machine uses."""

import hashlib
import os
import socket
import uuid
from contextlib import suppress
from pathlib import Path

from push_core import InputError

_DOMAINS = range(1, 101)  # Higher ones have ports that Linux also hands to other programs.
_FIRST_PORT, _PORTS_PER_DOMAIN = 7400, 250


class Domains:
    """Hands out each in turn. A claim lasts until the next, by when its graph has ports open or has ended."""

    def __init__(self) -> None:
        self._claim: socket.socket | None = None
        self._turn = os.getpid()

    def claim(self) -> int:
        """Never the user's own `ROS_DOMAIN_ID`, in which a robot may yet be started."""
        in_use = _with_open_ports()
        for _ in _DOMAINS:
            self._turn += 1
            domain = _DOMAINS[self._turn % len(_DOMAINS)]
            if domain in in_use or str(domain) == os.environ.get("ROS_DOMAIN_ID"):
                continue
            if claim := _lock(f"domain-{domain}"):
                self.release()
                self._claim = claim
                return domain
        raise OSError(f"every ROS domain from {_DOMAINS[0]} to {_DOMAINS[-1]} is in use on this machine")

    def release(self) -> None:
        if self._claim:
            self._claim.close()


def _with_open_ports() -> set[int]:
    rows: list[str] = []
    with suppress(OSError):
        rows = Path("/proc/net/udp").read_text(encoding="ascii").splitlines()[1:]
    ports = (int(row.split()[1].partition(":")[2], 16) for row in rows)
    return {(port - _FIRST_PORT) // _PORTS_PER_DOMAIN for port in ports}


def _lock(name: str) -> socket.socket | None:
    """An abstract socket has one owner at a time, and goes with its process."""
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0planar-push-{name}")
    except OSError:
        lock.close()
        return None
    return lock


def claim_namespace(namespace: str) -> socket.socket:
    """Raises `InputError` if another graph has it. The claim lasts until it is closed or the process ends."""
    domain, name = os.environ.get("ROS_DOMAIN_ID", "").lstrip("0") or "0", f"/{namespace.strip('/')}"
    if claim := _lock(hashlib.sha256(f"{domain}{name}".encode()).hexdigest()):
        return claim
    raise InputError(
        f"a graph is already running in the namespace {name} of ROS domain {domain}, so nothing was started; "
        "end that graph, or give this one another namespace"
    )


_CLAIMS = Domains()


def private_graph() -> tuple[str, dict[str, str]]:
    """A namespace and an environment in which a graph meets no other, on this machine or any."""
    environment = {
        "ROS_DOMAIN_ID": str(_CLAIMS.claim()),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",  # Zenoh would ignore the range.
    }
    return f"private_{uuid.uuid4().hex[:8]}", environment
