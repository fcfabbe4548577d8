"""Collecting training data in simulation."""
