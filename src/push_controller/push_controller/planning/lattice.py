"""Dijkstra's search over a grid of poses, with pushes as its edges, compiled."""

import heapq

import numpy as np
from numba import njit

from push_core.pose import Array


@njit(cache=True, nogil=True)  # A cancel must get through while this runs.
def costs_to_go(
    edge_costs: Array, goals: Array, moves: Array, strokes: Array, tip_fits: Array, turning: float
) -> Array:
    """The least cost from every cell (X, Y, T) to one of the (G, 3) `goals`; inf where there is no way.

    A push costs the larger of the `edge_costs` of its two cells. Each layer that it turns adds `turning`
    times the excess of that over the least cost of any cell.

    From yaw layer t, push p changes the cell by `moves[t, p]`, if `tip_fits` holds at both ends of its
    stroke. That map has twice the grid's resolution, and `strokes[t, p]` index it for the cell (0, 0).
    """
    size_x, size_y, layers = edge_costs.shape
    costs, least = np.full(edge_costs.shape, np.inf, np.float32), edge_costs.min()
    waiting = [(np.float32(0.0), (goal[0] * size_y + goal[1]) * layers + goal[2]) for goal in goals]
    for goal in goals:
        costs[goal[0], goal[1], goal[2]] = 0.0
    while waiting:
        cost, cell = heapq.heappop(waiting)
        x, y, t = cell // layers // size_y, cell // layers % size_y, cell % layers
        if cost > costs[x, y, t]:
            continue
        edge_cost = edge_costs[x, y, t]
        for p in range(moves.shape[1]):
            from_t = t - moves[0, p, 2]
            from_t += layers * ((from_t < 0) - (from_t >= layers))
            from_x, from_y = x - moves[from_t, p, 0], y - moves[from_t, p, 1]
            is_inside = 0 <= from_x < size_x and 0 <= from_y < size_y
            if not is_inside or cost + edge_cost >= costs[from_x, from_y, from_t]:
                continue
            larger = max(edge_cost, edge_costs[from_x, from_y, from_t])
            if larger == np.inf:
                continue
            total = np.float32(cost + larger + turning * (larger - least) * abs(moves[0, p, 2]))
            stroke = strokes[from_t, p]
            if (
                total < costs[from_x, from_y, from_t]
                and tip_fits[2 * from_x + stroke[0], 2 * from_y + stroke[1]]
                and tip_fits[2 * from_x + stroke[2], 2 * from_y + stroke[3]]
            ):
                costs[from_x, from_y, from_t] = total
                heapq.heappush(waiting, (total, (from_x * size_y + from_y) * layers + from_t))
    return costs


@njit(cache=True)
def interpolate(costs: Array, places: Array, penalty: float) -> Array:
    """`costs` at (M, 3) fractional cells. A corner with no way counts as the best corner plus `penalty`."""
    values, corners, weights = np.full(len(places), np.inf), np.empty(8), np.empty(8)
    for i in range(len(places)):
        x, y, t = int(np.floor(places[i, 0])), int(np.floor(places[i, 1])), int(np.floor(places[i, 2]))
        if not (0 <= x < costs.shape[0] - 1 and 0 <= y < costs.shape[1] - 1):
            continue
        best = np.inf
        for k in range(8):
            a, b, c = k & 1, k >> 1 & 1, k >> 2
            corners[k] = costs[x + a, y + b, (t + c) % costs.shape[2]]
            dx, dy, dt = places[i, 0] - x - a, places[i, 1] - y - b, places[i, 2] - t - c
            weights[k] = (1 - abs(dx)) * (1 - abs(dy)) * (1 - abs(dt))
            best = min(best, corners[k])
        if best < np.inf:
            values[i] = 0.0
            for k in range(8):
                values[i] += weights[k] * min(corners[k], best + penalty)
    return values
