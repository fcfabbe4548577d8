"""Benchmarks with several objects."""
