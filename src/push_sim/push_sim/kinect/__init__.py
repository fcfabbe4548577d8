"""A simulated depth camera."""

from push_sim.kinect.camera import Flaws, Kinect

__all__ = ["Flaws", "Kinect"]
