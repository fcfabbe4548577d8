"""Which lines of a launch a person must read. The log file holds the rest too."""

import logging
import re
from dataclasses import dataclass

_INFO = re.compile(r"\[INFO\] (?:\[[\d.]+\] )?\[(?P<logger>[^]]+)\]")
_EMPTY = re.compile(r"(\[[\w-]+\] *)+")
# Every sound start prints these, and none needs anything of the user.
_ROUTINE = (
    "process started with pid",
    "process has finished cleanly",
    "pybullet build time",
    # MoveIt's, about the parts that we do not use
    "Resolution not specified for Octomap",
    "No 3D sensor plugin",
    "No controller_names specified",
    "No kinematics plugins defined",
    "did not fill out the 'planner_id' field",
    # ros2_control's, about franka_ros2's files and our remappings
    "text not specified in the prefix tag",
    "text not specified in the arm_prefix tag",
    "remapping arguments to the controller_manager node is deprecated",
    "legacy anti-windup technique is deprecated",
)


@dataclass(frozen=True)
class ScreenFilter:
    """Hides one process's routine lines, and the INFO lines of all its loggers but that of `node`."""

    process: str
    node: str | None

    def filter(self, record: logging.LogRecord) -> bool:
        if not re.fullmatch(rf"{self.process}-\d+(-stdout|-stderr)?", record.name):
            return True
        text = record.getMessage()
        if info := _INFO.search(text):
            return info["logger"].rpartition(".")[2] == self.node
        return not (_EMPTY.fullmatch(text) or any(words in text for words in _ROUTINE))
