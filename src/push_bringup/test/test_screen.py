import logging

import pytest

from push_bringup.screen import ScreenFilter


@pytest.mark.parametrize(
    ("logger", "line", "is_shown"),
    [
        ("franka-1-stderr", "[franka-1] [INFO] [17.5] [left.franka]: the robot is ready", True),
        ("franka-1-stdout", "[franka-1] [control-2] [INFO] [17.5] [controller_manager]: Loading", False),
        ("franka-1-stdout", "[franka-1] [control-2] [FATAL] [17.5] [Franka]: Could not connect", True),
        ("franka-1-stdout", "[franka-1] [INFO] [spawner-4]: process started with pid [7]", False),
        ("franka-1-stdout", "[franka-1] [control-2] ", False),
        ("franka-1-stderr", "[franka-1] the robot could not be set up", True),
        ("franka-1", "process started with pid [7]", False),
        ("franka-1", "process has died [pid 7, exit code 1]", True),
        ("labs_own-2-stderr", "[labs_own-2] [INFO] [17.5] [labs_own]: hello", True),
    ],
)
def test_the_screen_keeps_problems_our_own_reports_and_the_lines_of_other_processes(logger, line, is_shown):
    record = logging.makeLogRecord({"name": logger, "msg": line})
    assert ScreenFilter("franka", "franka").filter(record) == is_shown
