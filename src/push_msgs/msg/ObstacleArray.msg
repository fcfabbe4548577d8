# Everything that stands on the table beside the object. It replaces the scene's obstacles.

std_msgs/Header header  # The frame is `table`, which an empty frame_id also means.
Obstacle[] obstacles
