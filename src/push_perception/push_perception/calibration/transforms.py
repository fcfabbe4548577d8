"""Rigid transforms as (4, 4) matrices."""

import numpy as np
from scipy.spatial.transform import Rotation

from push_core.pose import Array


def transformed(matrix: Array, points: Array) -> Array:
    """The (..., 3) points after the transform."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def nudged(matrix: Array, step: Array) -> Array:
    """The frame turned about its own origin by the rotation vector `step[:3]`, and shifted by `step[3:]`."""
    moved = matrix.copy()
    moved[:3, :3] = Rotation.from_rotvec(step[:3]).as_matrix() @ matrix[:3, :3]
    moved[:3, 3] += step[3:]
    return moved


def aligning(points: Array, targets: Array) -> Array:
    """The transform that takes (N, 3) points, not all on a line, nearest to their targets."""
    matrix, middle, target_middle = np.eye(4), points.mean(axis=0), targets.mean(axis=0)
    matrix[:3, :3] = Rotation.align_vectors(targets - target_middle, points - middle)[0].as_matrix()
    matrix[:3, 3] = target_middle - matrix[:3, :3] @ middle
    return matrix


def separation(a: Array, b: Array) -> tuple[float, float]:
    """The distance and the angle between two frames."""
    turn = Rotation.from_matrix(a[:3, :3] @ b[:3, :3].T)
    return float(np.linalg.norm(a[:3, 3] - b[:3, 3])), float(turn.magnitude())
