"""The facts of each supported arm."""
