"""Benchmarks with a jointed arm in the loop."""
