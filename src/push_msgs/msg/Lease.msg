# Says that a client is still watching a goal of execute_push. The arm stops unless the next message comes in
# time. If a goal's `lease` is 0 and its client sends none of these, the arm finishes it even if the client dies.

unique_identifier_msgs/UUID goal_id
float64 duration  # Seconds from this message's arrival.
