"""Prints each launch file's arguments as JSON. The wheels have no launch, so a mock stands in for it."""

import json
import runpy
import sys
from pathlib import Path
from unittest.mock import MagicMock

MODULES = {
    "launch": ("", ".action", ".actions", ".events.process", ".launch_context", ".logging", ".substitutions"),
    "launch_ros": ("", ".actions", ".parameter_descriptions", ".substitutions"),
}

if __name__ == "__main__":
    sys.modules.update({package + part: MagicMock() for package, parts in MODULES.items() for part in parts})
    declare, files = sys.modules["launch.actions"].DeclareLaunchArgument, {}
    for path in Path(__file__).resolve().parents[3].glob("push_bringup/launch/*.launch.py"):
        declare.reset_mock()
        runpy.run_path(str(path))["generate_launch_description"]()
        files[path.name] = {call.args[0]: call.kwargs for call in declare.call_args_list}
    print(json.dumps(files))
