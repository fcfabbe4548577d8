"""`/diagnostics`, which informs people. Nothing stops because of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from push_core.ros.conversions import header_message
from push_core.ros.node import PushNode

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_PERIOD_S = 1.0


@dataclass(frozen=True)
class Health:
    level: bytes
    message: str
    values: Mapping[str, float]


def publish_diagnostics(node: PushNode[Any], assess: Callable[[], Mapping[str, Health]]) -> None:
    """Publish the health of each part of a node every second, while anyone listens."""
    publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def publish() -> None:
        if not publisher.get_subscription_count():
            return
        statuses = [
            DiagnosticStatus(
                level=health.level,
                name=f"{node.get_fully_qualified_name()}: {part}",
                message=health.message,
                hardware_id=node.get_namespace(),
                values=[KeyValue(key=key, value=f"{value:.4g}") for key, value in health.values.items()],
            )
            for part, health in assess().items()
        ]
        publisher.publish(DiagnosticArray(header=header_message(node.now_s(), ""), status=statuses))

    node.create_timer(_PERIOD_S, publish)
