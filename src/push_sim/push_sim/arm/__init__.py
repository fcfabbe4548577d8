"""What carries the tip in simulation: nothing at all, or a jointed arm."""
