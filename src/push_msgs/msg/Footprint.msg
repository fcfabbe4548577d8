# An outline in its own frame, in metres: a polygon, or a disc about the origin.

float64[] vertices  # x, y, x, y, ... of a polygon; empty for a disc.
float64 radius      # Of a disc.
