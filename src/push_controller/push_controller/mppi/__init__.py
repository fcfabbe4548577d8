"""The default strategy: MPPI over sequences of pushes."""
