# Latched by the arm's node, and sent again after every motion.

string fault           # Empty, or why the arm refuses to move until `recover` is called.
float64 motion_time    # Seconds of trajectory sent to the controller since the node started.
float64 planning_time  # Seconds spent in MoveIt, likewise.
