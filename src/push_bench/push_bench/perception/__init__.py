"""Benchmarks of tracking and detection."""
