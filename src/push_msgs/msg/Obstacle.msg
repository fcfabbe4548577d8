Footprint footprint
PlanarPose pose
float64 height
