# A straight stroke of the tip's centre in the frame `table`, in metres.

float64 start_x
float64 start_y
float64 end_x
float64 end_y
