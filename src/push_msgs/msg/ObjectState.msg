# One object of an arrangement, as it was last seen.

string name
PlanarPose pose    # NaN, like the errors, until it has been seen.
PlanarPose target  # Where it should end. For an object with no goal, that is where it was found.
float64 position_error
float64 yaw_error
uint32 pushes
bool placed
