"""A renderer that shares nothing with the simulator's."""

from itertools import pairwise

import numpy as np
import pytest
import shapely

from push_core import Obstacle
from push_perception import Intrinsics
from push_perception.tracking.follower import Follower

LENS = Intrinsics(570.0, 575.0, 322.0, 236.5)


def _render(scene, pose, extra=(), noise_m=0.0015, scale=1.0, seed=0, endless=True, rays=None):
    """`rays` are the (H, W, 3) rays of another lens than `LENS`."""
    if rays is None:
        rays = LENS.strided(1 / scale).points(np.ones((int(480 * scale), int(640 * scale))))
    rays, eye = rays @ scene.camera.matrix[:3, :3].T, np.array(scene.camera.position)
    depth = -eye[2] / rays[..., 2]
    if not endless:
        past = (np.abs(eye[:2] + rays[..., :2] * depth[..., None]) > np.divide(scene.table.size, 2)).any(
            axis=2
        )
        depth[past] *= 2
    prisms = [*scene.obstacles, *extra]
    if pose is not None:
        prisms.append(Obstacle.of(scene.object.footprint, scene.object.height, pose=pose))
    for prism in prisms:
        top, bottom = ((level - eye[2]) / rays[..., 2] for level in (prism.height, 0))
        starts, ends = (eye[:2] + rays[..., :2] * each[..., None] for each in (top, bottom))
        shape = prism.footprint.placed(prism.pose)
        low, high = np.reshape(shape.bounds, (2, 2))
        near = ((np.maximum(starts, ends) > low) & (np.minimum(starts, ends) < high)).all(axis=2)
        hits, starts, ends = top[near], starts[near], ends[near]
        outside = ~shapely.contains_xy(shape, *starts.T)
        shares = np.where(outside, np.inf, 0.0)
        corners = shapely.get_coordinates(shape)
        for a, b in pairwise(corners):
            normal = np.array([b[1] - a[1], a[0] - b[0]])
            share = (a - starts) @ normal / ((ends - starts) @ normal + 1e-30)
            along = (starts + share[:, None] * (ends - starts) - a) @ (b - a) / ((b - a) @ (b - a))
            crosses = (share >= 0) & (share <= 1) & (along >= 0) & (along <= 1)
            shares = np.where(crosses, np.minimum(shares, share), shares)
        depth[near] = np.minimum(depth[near], hits + shares * (bottom[near] - hits))
    return depth + np.random.default_rng(seed).normal(0, noise_m, depth.shape)


@pytest.fixture
def lens():
    return LENS


@pytest.fixture
def render():
    return _render


@pytest.fixture
def searches(monkeypatch):
    """The names of the objects that have been searched for."""
    names, search = [], Follower.search
    monkeypatch.setattr(
        Follower, "search", lambda self, *args: names.append(self.name) or search(self, *args)
    )
    return names
