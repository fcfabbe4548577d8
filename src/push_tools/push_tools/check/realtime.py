"""The two tests that libfranka makes of a machine before it connects to a robot."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

KERNEL_FLAG = Path("/sys/kernel/realtime")


def has_realtime_kernel() -> bool:
    return KERNEL_FLAG.exists() and KERNEL_FLAG.read_text(encoding="ascii").strip() == "1"


def may_take_top_priority() -> bool:
    """A thread of its own tries, since limits, capabilities and control groups all have a say."""
    top = os.sched_param(os.sched_get_priority_max(os.SCHED_FIFO))
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(os.sched_setscheduler, 0, os.SCHED_FIFO, top).exception() is None
