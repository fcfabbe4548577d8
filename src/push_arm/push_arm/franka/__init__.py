"""Running, setting up and watching Franka's driver."""
