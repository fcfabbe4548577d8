import socket
import struct

import numpy as np
import pytest

from push_arm.jointed.description import with_stick
from push_arm.jointed.kinematics import Chain
from push_arm.models import model_named
from push_core import InputError, Pose2D
from push_core.waiting import wait_until
from push_sim.arm.guiding import upright_at
from push_sim.physics import Physics
from push_sim.rehearsal.model import FRICTION_NM, cell_model
from push_sim.rehearsal.network import ADDRESS, check_isolated, interfaces_up
from push_sim.rehearsal.reflexes import (
    CARTESIAN_REFLEX,
    JOINT_REFLEX,
    LOST_COMMUNICATION,
    Thresholds,
    reflexes,
)
from push_sim.rehearsal.view import RehearsalKinect
from push_sim.rehearsal.world import ArmWorld

FLANGE = "panda_link8"
BESIDE, BEYOND = (0.0, 0.07, 0.025), (0.0, 0.03, 0.025)
STIFFNESS, DAMPING = np.array([600, 600, 600, 600, 250, 150, 50]), np.array([30, 30, 30, 30, 10, 10, 5])


@pytest.fixture(scope="module")
def urdf(stand_ins, scene):
    """PyBullet's Panda, which needs no driver to be installed."""
    return with_stick(stand_ins.panda_urdf(), scene, FLANGE)


@pytest.fixture(scope="module")
def stroke(urdf):
    return np.linspace(
        *(upright_at(Chain(urdf), point, model_named("panda").home) for point in (BESIDE, BEYOND)), 600
    )


@pytest.fixture
def world(scene, urdf, stroke):
    world = ArmWorld(scene, urdf, FLANGE, Physics())
    world.guide(stroke[0])
    return world


def follow(world, track):
    """Run the gains of Franka's trajectory controller along the track, and rest at its end."""
    world.release()
    for targets in (track, [track[-1]] * 300, [track[-1]] * 50):
        for target in targets:
            angles, speeds = world.joints()
            world.step(STIFFNESS * (target - angles) - DAMPING * speeds)
        forces = world.estimate_forces(np.eye(4))
    return forces


def test_only_loopback_may_be_up():
    check_isolated(["lo"])
    assert "lo" in interfaces_up()
    with pytest.raises(InputError, match=r"through eth0, wlan0; .* `unshare"):
        check_isolated(["lo", "eth0", "wlan0"])
    with pytest.raises(InputError, match="ip link set lo up"):
        check_isolated([])


@pytest.mark.parametrize(
    "footprint",
    [{"box": [0.1, 0.1]}, {"disc": 0.05}, {"polygon": [[-0.05, 0.05], [0, -0.06], [0.05, 0.05], [0, 0.048]]}],
)
def test_torques_push_any_object(scene, urdf, stroke, footprint):
    world = ArmWorld(scene.replace(object={**footprint, "height": 0.05}), urdf, FLANGE, Physics())
    world.guide(stroke[0])
    follow(world, stroke)
    poses, tip, _ = world.snapshot()
    assert tip == pytest.approx(BEYOND, abs=0.003)
    assert poses["object"].y == pytest.approx(-0.0325, abs=0.004)


def test_each_of_several_objects_is_placed_by_its_name(scene, urdf):
    objects = {name: {"disc": 0.03, "height": 0.03, "pose": (x, 0, 0)} for name, x in [("a", 0), ("b", 0.1)]}
    world = ArmWorld(scene.replace(objects=objects), urdf, FLANGE, Physics())
    world.set_physics(0.2, 0.3)
    world.place_object(Pose2D(0.2, -0.1, 1.0), "b")
    world.step(np.zeros(7), 20)
    poses = world.snapshot().poses
    assert [*poses["a"], *poses["b"]] == pytest.approx([0, 0, 0, 0.2, -0.1, 1.0], abs=1e-3)
    with pytest.raises(InputError, match="choose from a, b"):
        world.place_object(Pose2D(0.0, 0.1, 0.0))
    world.remove_object()
    assert list(world.snapshot().poses) == ["b"]


def test_a_jammed_object_stays_and_its_force_is_felt(world, urdf, stroke):
    world.jam(True)
    forces = follow(world, stroke)
    assert world.snapshot().pose == pytest.approx((0, 0, 0), abs=1e-4)
    assert forces.wrench[0] > 20  # The base's x points along the push.
    lever = [0, 0, -world.scene.robot.stick.length]
    assert forces.wrench[3:] == pytest.approx(np.cross(lever, forces.wrench[:3]), abs=1.0)
    commanded_nm = STIFFNESS * (stroke[-1] - world.joints()[0])
    assert (np.abs(forces.contact_torques_nm - commanded_nm) < 1.4 * np.array(FRICTION_NM) + 0.2).all()
    world.jam(False)
    assert follow(world, stroke[-1:]).wrench[0] < 3


def test_the_arm_sags_under_a_stick_that_it_was_not_told_of(scene, stroke, urdf):
    heavy = scene.replace(robot={**dict(scene.robot), "stick": {"mass": 0.5}})
    world = ArmWorld(heavy, urdf, FLANGE, Physics())
    world.guide(stroke[0])
    world.declare_load(0.5, (0, 0, 0.075))
    follow(world, stroke[:1])
    assert world.snapshot().tip == pytest.approx(BESIDE, abs=1e-4)
    world.declare_load(0.0, (0, 0, 0))
    follow(world, stroke[:1])
    assert world.snapshot().tip[2] < BESIDE[2] - 0.001


def test_a_held_arm_ignores_torques_and_only_it_can_be_guided(world, stroke):
    world.step([10.0] * 7, 200)
    assert world.snapshot().tip == pytest.approx(BESIDE, abs=2e-4)
    world.release()
    with pytest.raises(InputError, match="while a controller commands it"):
        world.guide(stroke[-1])


@pytest.mark.parametrize("point", [(0.45, -0.5, 0.02), (0.0, np.nan, 0.1)])
def test_the_arm_is_not_guided_out_of_reach(urdf, point):
    with pytest.raises(InputError, match="within its reach"):
        upright_at(Chain(urdf), point, model_named("panda").home)


def test_the_object_is_placed_only_on_the_table(world):
    world.place_object(Pose2D(0.2, -0.1, 1.0))
    world.step([0.0] * 7, 100)
    assert world.snapshot().pose == pytest.approx((0.2, -0.1, 1.0), abs=1e-4)
    with pytest.raises(InputError, match="not on the"):
        world.place_object(Pose2D(0.5, 0.0, 0.0))


@pytest.mark.parametrize(
    ("torque_nm", "force_n", "expected"),
    [(5, -15, []), (5, -25, [CARTESIAN_REFLEX]), (-35, 25, [JOINT_REFLEX, CARTESIAN_REFLEX])],
)
def test_only_the_upper_thresholds_trip_a_reflex(torque_nm, force_n, expected):
    flags = Thresholds(10, 30, 10, 20).exceeded(torque_nm * np.eye(7)[1], force_n * np.eye(6)[0])
    assert flags["cartesian_contact"] == [True] + [False] * 5
    assert reflexes(flags) == expected


def test_the_camera_sees_a_round_ball_under_an_arm(scene, urdf, world):
    kinect = RehearsalKinect(scene, cell_model(scene, urdf, FLANGE, Physics()))
    _, tip, kinect.angles_rad = world.snapshot()
    turn, position = kinect.table_from_camera[:3, :3], kinect.table_from_camera[:3, 3]
    points = kinect.intrinsics.points(kinect.ideal(None, tip)).reshape(-1, 3) @ turn.T + position
    ball = points[(points[:, 2] > 0.01) & (points[:, 2] < tip[2] + 0.01)]
    distances_m = np.linalg.norm(ball - tip, axis=1)
    distances_m = distances_m[distances_m < 0.05]
    assert len(distances_m) > 50
    assert distances_m == pytest.approx(scene.pusher.radius, abs=1e-5)
    assert (points[:, 2] > 0.18).sum() > 2000


class Client:
    """As much of libfranka's side of the protocol as the tests need. `ask` returns the reply's status."""

    CONNECT, MOVE, SET_THRESHOLDS, SET_LOAD, RECOVER = 0, 1, 3, 9, 10
    TORQUE_CONTROL = struct.pack("<II6d", 2, 4, *[1.0] * 6).ljust(80, b"\0")

    def __init__(self, server):
        self.states = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.states.bind((ADDRESS, 0))
        self.states.settimeout(5)
        self.commands = socket.create_connection(server.server_socket.getsockname(), 5)
        self.ask(self.CONNECT, struct.pack("<HH", 10, self.states.getsockname()[1]))

    def ask(self, command, payload=b""):
        self.commands.sendall(struct.pack("<III", command, 1, 12 + len(payload)) + payload)
        return self.status()

    def status(self):
        *_, size = struct.unpack("<III", self.commands.recv(12))
        return self.commands.recv(size - 12)[0]

    def answer(self, torques_nm):
        state, robot = self.states.recvfrom(4096)
        self.states.sendto(state[:8] + struct.pack("<306x7dx", *torques_nm), robot)


@pytest.fixture
def server(world):
    pytest.importorskip("franka_sim")
    from push_sim.rehearsal.server import RehearsalServer

    server = RehearsalServer(world, port=0)
    server.listen()
    yield server
    server.cleanup()


@pytest.fixture
def client(server):
    client = Client(server)
    with client.states, client.commands:
        yield client


def test_a_jam_trips_a_reflex_at_the_set_force_until_recovery(world, server, client):
    assert client.ask(client.SET_THRESHOLDS, struct.pack("<52d", *[500.0] * 28, *[10.0] * 24)) == 0
    world.jam(True)
    assert client.ask(client.MOVE, client.TORQUE_CONTROL) == 1
    while not world.held:
        client.answer([0, 0, 0, 8, 0, 0, 0])
    assert client.status() == 8  # Aborted by a reflex.
    assert np.flatnonzero(server.robot_state.state["errors"]).tolist() == [CARTESIAN_REFLEX]
    assert client.ask(client.MOVE, client.TORQUE_CONTROL) == 5  # Not possible.
    assert client.ask(client.RECOVER) == 0
    assert client.ask(client.MOVE, client.TORQUE_CONTROL) == 1


def test_a_load_is_refused_on_request_and_in_motion(server, client):
    load = bytes(13 * 8)
    server.refuse_load(True)
    assert client.ask(client.SET_LOAD, load) == 1
    server.refuse_load(False)
    assert client.ask(client.SET_LOAD, load) == 0
    client.ask(client.MOVE, client.TORQUE_CONTROL)
    assert client.ask(client.SET_LOAD, load) == 1


def test_a_pulled_cable_stops_the_arm_and_its_states(world, server, client):
    client.ask(client.MOVE, client.TORQUE_CONTROL)
    client.answer([0] * 7)
    server.plug_in(False)
    assert world.held
    assert np.flatnonzero(server.robot_state.state["errors"]).tolist() == [LOST_COMMUNICATION]
    assert wait_until(lambda: not server.transmitting_state, 60)


def test_the_force_estimate_has_an_offset_and_shows_a_mass_that_was_not_declared(world):
    world.declare_load(world.scene.robot.stick.mass, (0, 0, 0.075))
    offset_n = np.mean([world.estimate_forces(np.eye(4)).wrench[:3] for _ in range(50)], axis=0)
    assert 0.5 < np.linalg.norm(offset_n) < 2.5
    world.declare_load(world.scene.robot.stick.mass - 0.3, (0, 0, 0.075))
    force_n = np.mean([world.estimate_forces(np.eye(4)).wrench[:3] for _ in range(50)], axis=0)
    assert force_n - offset_n == pytest.approx([0, 0, 0.3 * 9.81], abs=0.2)


def test_an_object_that_is_made_heavy_resists_like_one_that_was_so_from_the_start(scene, urdf, world, stroke):
    heavy = ArmWorld(scene, urdf, FLANGE, Physics(1.5, 0.5))
    heavy.guide(stroke[0])
    world.set_physics(1.5, 0.5)
    for each in (world, heavy):
        follow(each, stroke)
    assert world.snapshot().tip == pytest.approx(heavy.snapshot().tip, abs=1e-5)
    assert world.snapshot().tip[1] > BEYOND[1] + 0.004
    world.remove_object()
    assert world.snapshot().pose is None
