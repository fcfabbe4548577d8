"""Choosing the next push: what every strategy shares."""
