"""Recorded pushes: episodes, data sets and push tables."""
