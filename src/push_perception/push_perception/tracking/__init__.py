"""Following a known object from one depth image to the next."""
