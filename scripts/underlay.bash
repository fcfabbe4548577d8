# What the workspace is built on: the virtual environment, and the ROS that it was made for.

_push_venv=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.venv" && pwd)
if [ -f "$_push_venv/ros-prefix" ]; then
    [ -n "${ROS_DISTRO:-}" ] || source "$(cat "$_push_venv/ros-prefix")/setup.bash"
    # `ros2 launch` runs under the system's Python, and the launch files import the libraries.
    export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$(echo "$_push_venv"/lib/python3.*/site-packages)
elif [[ ":${AMENT_PREFIX_PATH:-}:" != *":$_push_venv:"* ]]; then
    export AMENT_PREFIX_PATH=$_push_venv${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}
    export CMAKE_PREFIX_PATH=$_push_venv${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
fi
source "$_push_venv/bin/activate"
unset _push_venv
