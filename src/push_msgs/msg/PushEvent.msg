# A goal's state as it enters a phase. Every event stands alone, so a recording may start at any time.
# A `planning` event that follows a push holds all of it: the plan, what the tip did, the pose after.
# New fields go at the end. They leave VERSION as it is, since readers fill in what an older bag lacks.

uint16 VERSION=1

uint16 version
std_msgs/Header header
unique_identifier_msgs/UUID goal_id
string phase   # observing, planning, pushing or done.
uint32 pushes  # Completed so far.

# The goal, with defaults filled in.
PlanarPose target    # Of a path, its end.
float64[] waypoints  # x, y, yaw, x, y, yaw, ... of a path; empty for a pose.
float64 position_tolerance
float64 yaw_tolerance
uint32 max_pushes    # 0 for a path that has the default, which grows with its length.
bool ignore_yaw      # Also true for a path whose orientations do not count.
bool any_symmetric_yaw

# The set-up.
string preset
uint64 seed
string model
string model_identity  # The hash of its weights; empty if the goal was refused before it was asked.
string[] costs         # The user's own cost terms, each as module:Class.
string scene           # The live scene as YAML.

# The latest look at the object.
bool has_estimate
PlanarPose pose
float64[9] covariance  # Row-major over x, y, yaw.
builtin_interfaces/Time pose_stamp
builtin_interfaces/Time[] frame_stamps  # The depth images offered to that look's fusion.
float64 position_error
float64 yaw_error

# The latest plan.
bool has_plan
PlanarPose planned_from
Push planned
Push[] later              # The pushes expected to follow.
PlanarPose predicted
float64[3] predicted_std  # x, y, yaw in the object's frame.
string[] cost_names
float64[] cost_shares
float64 planning_time     # Seconds.
float64[] sampled         # start_x, start_y, end_x, end_y, ... of some other pushes that were weighed.
float64[] route           # x, y, yaw, x, y, yaw, ... of the way round the obstacles; empty if none is needed.

# What the tip made of that plan.
bool has_execution
Push measured
builtin_interfaces/Time ended
float64 travel

# The result, once the phase is `done`.
uint16 error_code
string error_msg

# Why the last planned push was not made or not finished; empty except on the `observing` event that follows it.
# "refused": the arm could not plan it. "withdrawn": the object or an obstacle moved.
string reason

# If the tip was steered without a stop, `planned` is the last push of that stroke, and `measured` joins its ends.
# The stroke is then cut here at each sighting, with eight numbers a stretch: the object's x, y, yaw before it,
# the tip's start x, y and end x, y, and 1 if the tip went straight between those.
float64[] stretches

# Each move of an arrangement is a goal of its own, whose scene has the other objects as obstacles.
unique_identifier_msgs/UUID arrangement_id  # All zero for any other goal.
string moving                               # The name of this goal's object.
ObjectState[] objects
