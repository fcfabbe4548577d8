# Sourced by the container's command and by each of its shells: ROS, the drivers, the workspace.

source /opt/ros/jazzy/setup.bash
source /opt/kinect/install/local_setup.bash
if [ -n "${DRIVERS:-}" ]; then
    if [ ! -f "$DRIVERS/install/local_setup.bash" ]; then
        echo "$DRIVERS has no install/local_setup.bash: set DRIVERS to the built workspace of franka_ros2." >&2
        return 1
    fi
    source "$DRIVERS/install/local_setup.bash"
fi
source /opt/planar-push/setup.bash
