"""A series of goals on a running graph that can be stopped and resumed."""
