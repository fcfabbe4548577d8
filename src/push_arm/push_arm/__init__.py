"""The motion of one push and its safety checks, above any arm."""

from push_arm.arm import Arm, Segment, Stage, Unplannable
from push_arm.motion.executor import ArmExecutor, Execution, Executor

__all__ = ["Arm", "ArmExecutor", "Execution", "Executor", "Segment", "Stage", "Unplannable"]
