"""Benchmarks of other authors, run unmodified and judged by their own tests."""
