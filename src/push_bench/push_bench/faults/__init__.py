"""Faults injected into a running graph, and long series of goals on one."""
