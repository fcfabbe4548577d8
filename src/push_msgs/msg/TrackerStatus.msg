# What came of one depth image, whose stamp it has.

std_msgs/Header header
uint16 error_code  # A constant of PushToPose's result: NONE, OBJECT_LOST or CAMERA_FAULT.
string error_msg
float64 processing_time  # Seconds spent on the image.
