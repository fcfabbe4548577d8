"""The parts of this package that need a full ROS."""
