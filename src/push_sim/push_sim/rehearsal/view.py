"""The simulated Kinect, looking at a rehearsal."""

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from push_arm.arm import Position
from push_arm.jointed.description import ROOT_LINK
from push_arm.models import arm_model
from push_core import Scene
from push_core.pose import Array
from push_sim.arm.view import draw_triangles
from push_sim.kinect.camera import Flaws, Kinect, Poses
from push_sim.kinect.raycast import draw_ball

_ROD_SIDES = 16


class RehearsalKinect(Kinect):
    """Shows the arm at `angles_rad`: its collision shapes, the stick however it leans, and a round ball."""

    def __init__(
        self, scene: Scene, model: mujoco.MjModel, seed: int = 0, flaws: Flaws | None = None
    ) -> None:
        super().__init__(scene, seed, flaws=flaws)
        self.angles_rad = np.array(arm_model(scene).home)
        self._model, self._data = model, mujoco.MjData(model)
        of_arm = model.body_rootid[model.geom_bodyid] == model.body(ROOT_LINK).id
        shapes = np.flatnonzero(of_arm & (model.geom_type != mujoco.mjtGeom.mjGEOM_SPHERE))
        self._faces = {geom: _faces(model, geom) for geom in shapes}

    def ideal(self, poses: Poses, tip: Position | None, extra_m: Array | None = None) -> Array:
        depth_m, data, view = super().ideal(poses, None, extra_m), self._data, self._view
        data.qpos[: len(self.angles_rad)] = self.angles_rad
        mujoco.mj_kinematics(self._model, data)
        for geom, corners in self._faces.items():
            placed = corners @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
            draw_triangles(depth_m, view, placed.reshape(-1, 3, 3))
        if tip is not None:
            draw_ball(depth_m, view, tip, self.scene.pusher.radius)
        return depth_m


def _faces(model: mujoco.MjModel, geom: int) -> Array:
    """The (3 T, 3) corners of the triangles on the convex hull of a mesh, a cylinder or a box."""
    kind, size = model.geom_type[geom], model.geom_size[geom]
    if kind == mujoco.mjtGeom.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].astype(float)
    elif kind == mujoco.mjtGeom.mjGEOM_CYLINDER:
        rim = size[0] * np.exp(2j * np.pi * np.arange(_ROD_SIDES) / _ROD_SIDES)
        points = np.array([(point.real, point.imag, z) for point in rim for z in (-size[1], size[1])])
    else:
        points = size * (2 * np.array(list(np.ndindex(2, 2, 2))) - 1)
    return points[ConvexHull(points).simplices.ravel()]
