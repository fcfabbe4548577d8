"""Models of pushing, their weights, training and evaluation."""

from push_dynamics.interface import Dynamics, History, ModelInfo, Prediction, Query, Ranges
from push_dynamics.loading import MODEL_NAMES, load_model
from push_dynamics.own import OwnModel

__all__ = [
    "MODEL_NAMES",
    "Dynamics",
    "History",
    "ModelInfo",
    "OwnModel",
    "Prediction",
    "Query",
    "Ranges",
    "load_model",
]
