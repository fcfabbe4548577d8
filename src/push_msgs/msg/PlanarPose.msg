# In the frame `table`: metres, and radians counter-clockwise.

float64 x
float64 y
float64 yaw
