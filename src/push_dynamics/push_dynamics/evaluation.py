"""One-step prediction error."""

from collections.abc import Iterable

import numpy as np

from push_core.data.episodes import Episode
from push_core.pose import Array, pose_errors
from push_dynamics.interface import MAX_HISTORY, Dynamics, History, Query


def one_step_errors(model: Dynamics, episodes: Iterable[Episode]) -> tuple[Array, Array]:
    """The position and yaw error of every push, predicted with its episode's earlier pushes as history."""
    predicted, observed = [], []
    for episode in episodes:
        pushes, motions = episode.pushes, episode.motions
        for i, push in enumerate(pushes):
            earlier = slice(max(i - MAX_HISTORY, 0), i)
            history = History(pushes[earlier], motions[earlier])
            query = Query(episode.footprint, episode.pusher_radius_m, history, push[None, None])
            predicted.append(model.rollout(query).motions[0, 0])
        observed.append(motions)
    return pose_errors(predicted, np.concatenate(observed))
