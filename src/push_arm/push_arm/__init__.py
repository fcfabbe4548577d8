"""The motion of one stroke and its safety checks, above any arm."""

from push_arm.arm import Arm, Unplannable
from push_arm.motion.executor import ArmExecutor, Execution, Executor
from push_arm.motion.track import Stage, Track

__all__ = ["Arm", "ArmExecutor", "Execution", "Executor", "Stage", "Track", "Unplannable"]
