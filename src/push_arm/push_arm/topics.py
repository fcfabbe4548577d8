"""The topics on which the arm's nodes tell what the robot feels and what it was told to do."""

EXTERNAL_FORCE = "external_force"
CONTACT_FORCE = "contact_force"
ROBOT_MODE = "robot_mode"
COMMANDED_TRAJECTORY = "commanded_trajectory"
TIP = "tip"
TARE_FORCE = "tare_force"
