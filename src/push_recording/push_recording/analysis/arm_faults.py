"""What led up to an `ARM_FAULT`, in sentences and as a row of figures."""

import math
from typing import Any

from push_arm.topics import CONTACT_FORCE, EXTERNAL_FORCE
from push_recording.bags.arm_trace import ArmTrace

FORCES = {CONTACT_FORCE: "contact force", EXTERNAL_FORCE: "untared external force"}


def describe_fault(trace: ArmTrace) -> list[str]:
    facts = []
    if len(modes := trace.modes) == 1:
        facts.append(f"The robot's mode stayed '{modes[0]}'.")
    elif modes:
        later = ", then ".join(f"'{mode}'" for mode in modes[1:])
        facts.append(f"The robot's mode went from '{modes[0]}' to {later}.")
    for topic, name in FORCES.items():
        if math.isfinite(peak_n := trace.peak_force_n(topic)):
            facts.append(f"The {name} peaked at {peak_n:.1f} N.")
    if trace.tracking_errors:
        _, joint, angle_rad = trace.tracking_errors[-1]
        facts.append(
            f"At the fault, {joint} was farthest from its command, by {math.degrees(angle_rad):.2f}°."
        )
    return facts


def timeline(trace: ArmTrace) -> list[tuple[float, str, str]]:
    """The seconds after the fault, the topic and the text of each report of trouble and change of mode."""
    return [
        (each.time_s - trace.fault_s, each.topic, each.text)
        for each in trace.status_changes
        if each.text and each.time_s >= trace.begun_s
    ]


def fault_cells(trace: ArmTrace | None) -> dict[str, Any]:
    """The robot's last mode, the peak of the contact force, and the tracking error at the fault."""
    modes, errors = (trace.modes, trace.tracking_errors) if trace else ([], [])
    return {
        "fault_mode": modes[-1] if modes else "",
        "fault_force": trace.peak_force_n(CONTACT_FORCE) if trace else math.nan,
        "fault_tracking_error": errors[-1].angle_rad if errors else math.nan,
    }
