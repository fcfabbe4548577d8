import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from push_arm import Stage, Track
from push_arm.jointed.arm import JointArm
from push_arm.jointed.description import with_stick
from push_arm.jointed.drive import Drive
from push_core import TableState
from push_sim.arm.body import ArmBody
from push_sim.arm.local_controller import LocalController
from push_sim.cell import SimulatedCell
from push_sim.world import World


class FaultyController(LocalController):
    """Keeps what is `sent`. Tests set `trouble` and `abortion`, and `meanwhile` runs during every wait."""

    def __init__(self, franka):
        super().__init__(franka)
        self.sent, self.cancels, self.trouble, self.abortion = [], 0, None, None
        self.tared_at = []
        self.distort, self.meanwhile = lambda trajectory: trajectory, lambda: None

    def problem(self):
        return self.trouble

    def tare(self):
        self.tared_at.append(self._body.world.tip())

    def send(self, trajectory):
        self.sent.append(trajectory)
        return super().send(self.distort(trajectory))

    def wait(self, timeout_s):
        self.meanwhile()
        return super().wait(timeout_s)

    def cancel(self):
        self.cancels += 1
        super().cancel()

    def failure(self):
        return self.abortion or super().failure()


@pytest.fixture(scope="session")
def stand_ins():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "push_arm/test/stand_ins.py")))


@pytest.fixture(scope="session")
def scene(stand_ins):
    return stand_ins.panda_scene()


@pytest.fixture
def cell(stand_ins, scene):
    """The PyBullet Franka under everything of ours, with a planner that can be made to go wrong."""
    with World(scene) as world:
        franka = ArmBody(world, with_stick(stand_ins.panda_urdf(), scene, "panda_link8"))
        planner, controller = stand_ins.BlindPlanner(), FaultyController(franka)
        drive = Drive(franka.chain, controller, timeout_s=60)
        arm = JointArm(scene, franka.chain, planner, drive)
        execute = SimulatedCell(world, arm=arm).executor.execute

        def table(obstacles=()):
            return TableState(scene.object, world.object_pose(), tuple(obstacles))

        yield SimpleNamespace(
            world=world,
            franka=franka,
            planner=planner,
            controller=controller,
            arm=arm,
            table=table,
            push=lambda push, obstacles=(), **options: execute(push, table(obstacles), **options),
            line=lambda end, stage=Stage.TRANSIT, speed_m_s=0.25: Track.line(
                arm.tip(), end, speed_m_s, 1, stage
            ),
        )
