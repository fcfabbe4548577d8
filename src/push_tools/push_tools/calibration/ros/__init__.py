"""The parts of this package that need ROS."""
