# Source this after `make setup`, for the `push` command, ROS and the workspace's packages.

_push_root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
if [ ! -f "$_push_root/install/local_setup.bash" ]; then
    echo "The workspace is not built: run 'make setup' in $_push_root first." >&2
    return 1
fi

# Whoever can discover the graph can move the arm. Jazzy's own set-up exports SUBNET, so where that has
# run the value shows no choice, and only PUSH_DISCOVERY_RANGE opens the graph to the network.
if [ -n "${ROS_DISTRO:-}" ] && [ "${ROS_AUTOMATIC_DISCOVERY_RANGE:-}" = SUBNET ]; then
    unset ROS_AUTOMATIC_DISCOVERY_RANGE
fi
_push_range=${PUSH_DISCOVERY_RANGE:-${ROS_AUTOMATIC_DISCOVERY_RANGE:-LOCALHOST}}

source "$_push_root/scripts/underlay.bash"
source "$_push_root/install/local_setup.bash"
export ROS_AUTOMATIC_DISCOVERY_RANGE=$_push_range
unset _push_root _push_range
