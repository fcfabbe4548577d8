"""Seeing what stands on the table although the scene does not list it."""
