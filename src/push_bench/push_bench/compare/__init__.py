"""Compare models and planners on the same seeded cases."""
