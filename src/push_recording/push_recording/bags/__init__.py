"""Writing and reading rosbag2 recordings, without ROS."""
