"""The simulated cell in a browser."""
