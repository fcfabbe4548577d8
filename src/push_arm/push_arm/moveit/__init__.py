"""MoveIt as the planner of a jointed arm. All of it needs ROS."""
