"""A simulated depth camera."""

from push_sim.kinect.camera import Kinect

__all__ = ["Kinect"]
