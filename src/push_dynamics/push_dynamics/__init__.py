"""Models of pushing, their weights, training and evaluation."""

from push_dynamics.interface import Dynamics, History, ModelInfo, Prediction, Query
from push_dynamics.loading import MODEL_NAMES, load_model

__all__ = ["MODEL_NAMES", "Dynamics", "History", "ModelInfo", "Prediction", "Query", "load_model"]
