"""`await_cell`: exits once a launched graph is at work. Until then it says now and then what is missing."""

import sys

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from pydantic import Field

from push_core.ros.diagnostics import ERROR, OK, WARN
from push_core.ros.node import Parameters, PushNode, run_node

_POLL_S = 0.5
_REMINDER_S = 30.0
# The tracker warns while no object lies on the table, and `push_server` reports on its last goal.
_WORST_LEVELS = {"tracker": WARN, "push_server": ERROR, "moveit_arm": OK}
_SERVICES = {"dynamics_server": "rollout", "franka": "connect_driver"}


class AwaitParameters(Parameters):
    nodes: list[str] = Field(description="The names of the graph's nodes.")


class AwaitCell(PushNode[AwaitParameters]):
    def __init__(self) -> None:
        super().__init__("await_cell", AwaitParameters)
        self._reports: dict[str, list[DiagnosticStatus]] = {}
        self.create_subscription(DiagnosticArray, "/diagnostics", self._hear, 10)
        self.create_timer(_POLL_S, self._poll)
        self.create_timer(_REMINDER_S, self._remind)

    def _hear(self, report: DiagnosticArray) -> None:
        if report.status:
            self._reports[report.status[0].name.partition(":")[0]] = report.status

    def _missing(self) -> list[str]:
        missing = []
        for node in self.settings.nodes:
            if node in _SERVICES and not self.count_services(self.resolve_service_name(_SERVICES[node])):
                missing.append(node)
            if node in _WORST_LEVELS:
                report = self._reports.get(f"{self.get_namespace().rstrip('/')}/{node}")
                problems = [each.message for each in report or [] if each.level > _WORST_LEVELS[node]]
                if problems or not report:
                    missing.append(f"{node} ({problems[0]})" if problems else node)
        return missing

    def _poll(self) -> None:
        if not self._missing():
            sys.exit(0)

    def _remind(self) -> None:
        if missing := self._missing():
            self.get_logger().warning(f"the cell is still waiting for {', '.join(missing)}")


def main() -> None:
    run_node(AwaitCell)
