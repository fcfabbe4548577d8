import numpy as np
import pytest

from push_core import Pose2D
from push_core.pose import compose
from push_core.push import pushes_into_frame
from push_dynamics.analytic import limit_surface


class Tabletop:
    """A quasi-static world, far quicker than PyBullet, that checks every push it is given."""

    def __init__(self, scene, start=(0.0, 0.0, 0.0)):
        self.scene, self.pose, self.trail = scene, Pose2D(*start), [start]
        self.parameters = np.array([0.05, -0.05, 0.25, -1, 0, 0, 0])

    def push(self, push):
        footprint, radius = self.scene.object.footprint, self.scene.contact_radius_m
        local = pushes_into_frame(self.pose, push.array)
        assert footprint.distances(local[:2]) > radius + 0.004
        assert footprint.contact_travels(local, radius) <= self.scene.pusher.max_push + 1e-4
        slides = limit_surface.slide(footprint, radius, self.parameters, local[None], 20)
        self.trail += list(compose(self.pose, limit_surface.from_centroid(footprint, slides.along[0])))
        self.pose = Pose2D.of(self.trail[-1])

    def follow(self, planner):
        while (push := planner.next_push(self.pose)) is not None:
            self.push(push)
        return self.pose


@pytest.fixture
def tabletop():
    return Tabletop
