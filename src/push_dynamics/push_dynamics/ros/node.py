"""`dynamics_server`: models by name, behind two stateless services."""

import numpy as np
from push_msgs.srv import DescribeModel, Rollout
from pydantic import Field

from push_core import InputError, PushError, Scene
from push_core.ros.node import Parameters, PushNode, run_node
from push_dynamics import MODEL_NAMES, load_model
from push_dynamics.interface import Dynamics, History, Query
from push_dynamics.ros.conversions import prediction_message, query_from


class DynamicsParameters(Parameters):
    model: str = Field("", description="A name, a weights file or module:Class to load at start-up.")


class DynamicsServer(PushNode[DynamicsParameters]):
    def __init__(self) -> None:
        super().__init__("dynamics_server", DynamicsParameters)
        self._models: dict[str, Dynamics] = {}
        if name := self.settings.model:
            self._load(name)
        self.create_service(DescribeModel, "describe_model", self._describe)
        self.create_service(Rollout, "rollout", self._rollout)

    def _load(self, name: str) -> None:
        """Load a model and use it once, so that no rollout has to wait for its kernels."""
        model, scene = load_model(name), Scene.example()
        push = np.array([[[-0.1, 0.0, -0.05, 0.0]]])
        model.rollout(Query(scene.object.footprint, scene.pusher.radius, History(), push, along=1))
        self._models[name] = model

    def _model(self, name: str) -> Dynamics:
        if name not in self._models:
            if name not in MODEL_NAMES:  # A request never makes the node open a file or import code.
                raise InputError(
                    f"no model is named {name!r}; choose from {', '.join(MODEL_NAMES)}, "
                    "or give yours as the model parameter of dynamics_server"
                )
            self._load(name)
        return self._models[name]

    def _describe(self, request: DescribeModel.Request, _: object) -> DescribeModel.Response:
        try:
            return DescribeModel.Response(info=self._model(request.model).describe().model_dump_json())
        except (ValueError, PushError) as error:
            return DescribeModel.Response(error_msg=str(error))

    def _rollout(self, request: Rollout.Request, _: object) -> Rollout.Response:
        try:
            return prediction_message(self._model(request.model).rollout(query_from(request)))
        except (ValueError, PushError) as error:
            return Rollout.Response(error_msg=str(error))


def main() -> None:
    run_node(DynamicsServer)
