"""Why a goal ends, and why a file is refused."""

from enum import IntEnum


class ErrorCode(IntEnum):
    """How a goal ended. `NONE` means that it was reached, and nothing else."""

    NONE = 0
    INVALID_GOAL = 1
    UNREACHABLE = 2
    OBJECT_LOST = 3
    NO_PROGRESS = 4
    PUSH_LIMIT = 5
    ARM_FAULT = 6
    DYNAMICS_UNAVAILABLE = 7
    PREEMPTED = 8
    CANCELED = 9
    CAMERA_FAULT = 10
    UNSUPPORTED_OBJECT = 11
    INTERNAL_ERROR = 12


class PushError(Exception):
    """Pushing cannot go on."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"


class InputError(ValueError):
    """A file or a setting cannot be used. The message says where, why and what to change."""
