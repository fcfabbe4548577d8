"""Queries and predictions to and from the `Rollout` service."""

from push_msgs.srv import Rollout

from push_core.ros.conversions import floats_from, floats_message, footprint_from, footprint_message
from push_dynamics.interface import History, Prediction, Query


def query_message(model: str, query: Query) -> Rollout.Request:
    return Rollout.Request(
        model=model,
        footprint=footprint_message(query.footprint),
        pusher_radius=float(query.pusher_radius_m),
        history_pushes=floats_message(query.history.pushes),
        history_motions=floats_message(query.history.motions),
        horizon=query.pushes.shape[1],
        pushes=floats_message(query.pushes),
        along=query.along,
    )


def query_from(request: Rollout.Request) -> Query:
    """Raises `ValueError` if the parts do not fit together."""
    if not 0 <= request.pusher_radius < 1:
        raise ValueError(f"pusher_radius must be from 0 to 1 m, not {request.pusher_radius:g}")
    if request.horizon == 0:
        raise ValueError("horizon must be at least 1")
    earlier = floats_from(request.history_pushes, -1, 4)
    return Query(
        footprint_from(request.footprint),
        request.pusher_radius,
        History(earlier, floats_from(request.history_motions, len(earlier), 3)),
        floats_from(request.pushes, -1, request.horizon, 4),
        request.along,
    )


def prediction_message(prediction: Prediction) -> Rollout.Response:
    return Rollout.Response(
        motions=floats_message(prediction.motions),
        stds=floats_message(prediction.stds),
        along=floats_message(prediction.along),
        typical_stds=floats_message(prediction.typical_stds),
        centroid_stds=floats_message(prediction.centroid_stds),
    )


def prediction_from(response: Rollout.Response, query: Query) -> Prediction:
    batch = query.pushes.shape[:2]
    return Prediction(
        floats_from(response.motions, *batch, 3),
        floats_from(response.stds, *batch, 3),
        floats_from(response.along, *batch, query.along, 3),
        floats_from(response.typical_stds, -1),
        floats_from(response.centroid_stds, -1),
    )
