"""Benchmarks of the models and the planners."""
