"""The tip's motion for one push, and its checks, on any arm."""
