"""The tasks that the planner can be given."""
