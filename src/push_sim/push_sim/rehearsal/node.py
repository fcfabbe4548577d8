"""`rehearsal`: a simulated FR3 for Franka's own driver to connect to, and a Kinect that watches it."""

from collections.abc import Callable
from typing import Literal

from geometry_msgs.msg import PointStamped
from push_msgs.srv import PlaceObject
from pydantic import Field
from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger

from push_arm.jointed.description import scene_robot
from push_arm.jointed.kinematics import Chain
from push_arm.jointed.ros.parameters import RobotParameters, with_paths
from push_arm.models import arm_model
from push_core import InputError
from push_core.files.documents import validate
from push_core.ros.conversions import planar_from
from push_core.ros.node import PushNode, SceneParameters, run_node
from push_sim.arm.guiding import upright_at
from push_sim.kinect.camera import Flaws
from push_sim.physics import Physics
from push_sim.rehearsal.model import STEP_S, cell_model
from push_sim.rehearsal.network import ADDRESS
from push_sim.rehearsal.process import start_robot
from push_sim.rehearsal.view import RehearsalKinect
from push_sim.ros.senses import DepthCamera
from push_sim.ros.truth import TruthPublisher


class RehearsalParameters(SceneParameters):
    rate_hz: float = Field(15.0, ge=1, le=30, description="Of images and ground truth.")
    control_rate_hz: Literal[1000, 500] = Field(
        1000, description="Of the robot's states, which pace the driver. 500 spares a slow CPU."
    )
    seed: int = Field(0, ge=0, description="Seed of the camera's noise.")
    mass_kg: float = Field(Physics.mass_kg, gt=0, description="The object's mass.")
    table_friction: float = Field(Physics.table_friction, gt=0, description="Between object and table.")
    rounding_m: float = Field(0.003, ge=0, le=0.01, description="The radius that the object's edges show.")
    bulge_m: float = Field(0.0005, ge=0, le=0.005, description="How far the object's faces seem to swell.")


class Rehearsal(PushNode[RehearsalParameters]):
    writable = ("mass_kg", "table_friction")

    def __init__(self) -> None:
        super().__init__("rehearsal", RehearsalParameters)
        settings = self.settings
        physics = Physics(settings.mass_kg, settings.table_friction)
        scene = settings.load_scene()
        if scene_robot(scene).model != "fr3":
            raise InputError("Franka's driver runs only the FR3; rehearse a scene whose robot.model is fr3")
        names = RobotParameters.for_scene(scene)
        urdf, flange = with_paths(names.description(scene)), names.flange
        self._chain, self._home = Chain(urdf), arm_model(scene).home
        flaws = Flaws(rounding_m=settings.rounding_m, bulge_m=settings.bulge_m)
        self._kinect = RehearsalKinect(scene, cell_model(scene, urdf, flange, physics), settings.seed, flaws)
        steps_per_cycle = round(1 / (settings.control_rate_hz * STEP_S))
        self._robot = robot = start_robot(scene, urdf, flange, physics, steps_per_cycle)
        self._driver = Node("kinect", namespace="kinect", use_global_arguments=False)
        self._camera = DepthCamera(self._driver, self._kinect)
        self._truth = TruthPublisher(self, scene)
        self.create_service(PlaceObject, "sim_bridge/place_object", self._place_object)
        self._offer_trigger("sim_bridge/remove_object", robot.remove_object)
        self._offer_trigger("~/reflex", robot.trip_reflex)
        self.add_on_set_parameters_callback(self._set_physics)
        self._offer_switch("~/jam", robot.jam)
        self._offer_switch("~/connection", robot.plug_in)
        self._offer_switch("~/refuse_load", robot.refuse_load)
        self.create_subscription(PointStamped, "~/guide", self._guide, 10)
        self.create_timer(1 / settings.rate_hz, self._publish_frame)
        self.get_logger().info(f"the robot is ready at {ADDRESS}")

    def _publish_frame(self) -> None:
        stamp_s = self.now_s()
        poses, tip, self._kinect.angles_rad = self._robot.snapshot()
        self._truth.publish(poses, tip, stamp_s)
        self._camera.publish(poses, tip, stamp_s)

    def _offer_switch(self, name: str, switch: Callable[[bool], None]) -> None:
        def serve(request: SetBool.Request, _: object) -> SetBool.Response:
            switch(request.data)
            return SetBool.Response(success=True)

        self.create_service(SetBool, name, serve)

    def _place_object(self, request: PlaceObject.Request, _: object) -> PlaceObject.Response:
        try:
            self._robot.place_object(planar_from(request.pose), request.name)
        except InputError as error:
            return PlaceObject.Response(message=str(error))
        return PlaceObject.Response(success=True)

    def _offer_trigger(self, name: str, trigger: Callable[[], None]) -> None:
        def serve(*_: object) -> Trigger.Response:
            trigger()
            return Trigger.Response(success=True)

        self.create_service(Trigger, name, serve)

    def _set_physics(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {each.name: each.value for each in parameters if each.name in self.writable}
        try:
            self.settings = validate(RehearsalParameters, dict(self.settings) | changes, "parameters")
        except InputError as error:
            return SetParametersResult(reason=str(error))
        self._robot.set_physics(self.settings.mass_kg, self.settings.table_friction)
        return SetParametersResult(successful=True)

    def _guide(self, message: PointStamped) -> None:
        try:
            self._robot.guide(
                upright_at(self._chain, (message.point.x, message.point.y, message.point.z), self._home)
            )
        except InputError as error:
            self.get_logger().error(str(error))


def main() -> None:
    run_node(Rehearsal)
