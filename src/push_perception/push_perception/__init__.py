"""Markerless tracking and detection from depth."""
