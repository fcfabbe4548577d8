# Where one of the scene's `objects` should end. The fields are those of PushToPose's goal.

string name
geometry_msgs/PoseStamped target
float64 position_tolerance
float64 yaw_tolerance
bool ignore_yaw
bool any_symmetric_yaw
string group  # Identical objects with the same group may take each other's goals; empty for none.
