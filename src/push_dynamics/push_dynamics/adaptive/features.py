"""What the correcting network sees of one push, and the axes along which it corrects.

Everything is in the frame of the push, mirrored so that the slider turns left, and in radii of gyration.
So a prediction cannot depend on the object's frame, its handedness or its heading on the table.
"""

import math

import numpy as np
from numba import njit

from push_core import Footprint
from push_core.pose import Array
from push_dynamics.adaptive.identify import Belief
from push_dynamics.analytic.limit_surface import ENGAGED, LOG_FRICTION, LOG_RADIUS, SLIP, STICKING, TRAVEL

FEATURES = 37


def describe_pushes(
    footprint: Footprint, pusher_radius_m: float, belief: Belief, fit: Array, pushes: Array, records: Array
) -> tuple[Array, Array]:
    """Features (M, F) and axes (M, 3, 3) of M pushes, of which push i was slid under belief `fit[i]`.

    The axes are motions of the centroid: a turn about the last contact, a slide along the face there, and
    a move along its normal. Errors along them are nearly independent, and the last is nearly zero.
    """
    scale = footprint.gyration_radius_m
    corners = (footprint.outline if footprint.is_disc else footprint.hull) - footprint.centroid
    corners = corners / scale
    general = np.column_stack(
        [
            belief.parameters[:, LOG_RADIUS],
            belief.parameters[:, LOG_FRICTION],
            np.sqrt(belief.covariance[:, LOG_RADIUS, LOG_RADIUS]),
            np.sqrt(belief.covariance[:, LOG_FRICTION, LOG_FRICTION]),
            1 / (1 + belief.count),
            np.log(belief.noise * scale),
            belief.misfit,
            np.tile(
                [
                    math.log(scale),
                    pusher_radius_m / scale,
                    np.linalg.norm(corners, axis=1).mean(),
                    footprint.is_box,
                ],
                (len(belief.count), 1),
            ),
        ]
    )
    spread = corners.T @ corners / (corners**2).sum()
    return _describe(
        general, belief.parameters, belief.covariance, spread, fit, np.ascontiguousarray(pushes), records
    )


@njit(cache=True, fastmath=True)
def _describe(
    general: Array,
    parameters: Array,
    covariance: Array,
    spread: Array,
    fit: Array,
    pushes: Array,
    records: Array,
) -> tuple[Array, Array]:
    features, axes = np.zeros((len(pushes), FEATURES), np.float32), np.zeros((len(pushes), 3, 3))
    for i in range(len(pushes)):
        record, row, out, engaged = records[i], parameters[fit[i]], features[i], records[i, ENGAGED]
        if engaged <= 0:
            continue
        ux, uy = pushes[i, 2] - pushes[i, 0], pushes[i, 3] - pushes[i, 1]
        length = math.sqrt(ux * ux + uy * uy)
        side = 1.0 if record[2] >= 0 else -1.0
        ux, uy = ux / length, uy / length
        vx, vy = -side * uy, side * ux
        for k in range(4):  # The first and the last contact point and normal.
            x, y = record[3 + 2 * k], record[4 + 2 * k]
            out[2 * k], out[2 * k + 1] = x * ux + y * uy, x * vx + y * vy
        out[8], out[9] = (
            (record[0] * ux + record[1] * uy) / engaged,
            (record[0] * vx + record[1] * vy) / engaged,
        )
        out[10], out[11] = side * record[2] / engaged, side * record[2]
        out[12], out[13], out[14] = engaged, math.log(engaged + 0.01), engaged / record[TRAVEL]
        out[15], out[16] = side * record[SLIP] / engaged, min(record[STICKING] / engaged, 1.0)
        out[17], out[18] = row[0] * ux + row[1] * uy, row[0] * vx + row[1] * vy
        out[19] = row[4] * (ux * ux - uy * uy) + 2 * row[5] * ux * uy
        out[20] = row[4] * (ux * vx - uy * vy) + row[5] * (ux * vy + uy * vx)
        out[21] = spread[0, 0] * ux * ux + 2 * spread[0, 1] * ux * uy + spread[1, 1] * uy * uy
        out[22] = spread[0, 0] * ux * vx + spread[0, 1] * (ux * vy + uy * vx) + spread[1, 1] * uy * vy
        c = covariance[fit[i]]
        out[23] = math.sqrt(c[0, 0] * vx * vx + 2 * c[0, 1] * vx * vy + c[1, 1] * vy * vy)
        out[24] = side * (record[3] * record[6] - record[4] * record[5])
        out[25] = side * (record[7] * record[10] - record[8] * record[9])
        for k in range(general.shape[1]):
            out[26 + k] = general[fit[i], k]

        cos, sin = math.cos(record[2]), math.sin(record[2])
        px, py = record[7] + row[0], record[8] + row[1]
        px, py = cos * px - sin * py, sin * px + cos * py
        nx, ny = cos * record[9] - sin * record[10], sin * record[9] + cos * record[10]
        axes[i, 0, 0], axes[i, 0, 1], axes[i, 0, 2] = side * py, -side * px, side
        axes[i, 1, 0], axes[i, 1, 1] = -side * ny, side * nx
        axes[i, 2, 0], axes[i, 2, 1] = nx, ny
    return features, axes
