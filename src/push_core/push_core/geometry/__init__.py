"""Outlines, their distances to each other, and where a push touches one."""
