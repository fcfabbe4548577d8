"""Poses from a source of the user's own, such as motion capture or a tag detector."""
