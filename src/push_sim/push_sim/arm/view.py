"""The simulated Kinect with a jointed arm in its view."""

import numpy as np
from numba import njit

from push_arm.arm import Position
from push_core.pose import Array
from push_perception.camera import View, project
from push_sim.arm.body import ArmBody
from push_sim.kinect.camera import Flaws, Kinect, Poses


class ArmKinect(Kinect):
    def __init__(self, body: ArmBody, seed: int = 0, flaws: Flaws | None = None) -> None:
        super().__init__(body.world.scene, seed, flaws=flaws, hand="holder")
        self._body = body

    def ideal(self, poses: Poses, tip: Position | None, extra_m: Array | None = None) -> Array:
        depth_m = super().ideal(poses, tip, extra_m)
        draw_triangles(depth_m, self._view, self._body.triangles())
        return depth_m


@njit(cache=True, error_model="numpy")
def draw_triangles(depth_m: Array, view: View, triangles: Array) -> None:
    """Draw (T, 3, 3) triangles where they are nearest. Across the image, 1 / depth is linear on each."""
    rows, columns = depth_m.shape
    for corners in triangles:
        ua, va, za = project(view, corners[0, 0], corners[0, 1], corners[0, 2])
        ub, vb, zb = project(view, corners[1, 0], corners[1, 1], corners[1, 2])
        uc, vc, zc = project(view, corners[2, 0], corners[2, 1], corners[2, 2])
        area = (ub - ua) * (vc - va) - (uc - ua) * (vb - va)
        if area == 0 or min(za, zb, zc) <= 0.01:
            continue
        for v in range(max(int(np.ceil(min(va, vb, vc))), 0), min(int(max(va, vb, vc)) + 1, rows)):
            for u in range(max(int(np.ceil(min(ua, ub, uc))), 0), min(int(max(ua, ub, uc)) + 1, columns)):
                b = ((u - ua) * (vc - va) - (uc - ua) * (v - va)) / area
                c = ((ub - ua) * (v - va) - (u - ua) * (vb - va)) / area
                if b >= 0 and c >= 0 and b + c <= 1:
                    depth_m[v, u] = min(depth_m[v, u], 1 / ((1 - b - c) / za + b / zb + c / zc))
