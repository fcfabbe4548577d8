"""Measuring an unknown table and the objects on it from one frame."""
