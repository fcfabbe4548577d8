"""Seeded benchmarks, scored by the simulator's truth."""
