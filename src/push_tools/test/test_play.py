"""`push play`: the game, its server, and the page in Chromium."""

import io
import math
import re
import shutil
import signal
import subprocess
import sys
from functools import partial
from http.client import HTTPConnection

import numpy as np
import psutil
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from push_controller import Phase, PoseGoal
from push_controller.arranging.progress import Arrangement
from push_core import ErrorCode, Pose2D, Scene
from push_core.pose import pose_errors
from push_core.waiting import wait_until
from push_tools.play.game import Game, Thing
from push_tools.play.levels import Level, shipped_levels
from push_tools.play.server import LocalServer
from push_tools.play.view import FIELD_OF_VIEW_RAD, viewpoint

DEADLINE_S = 300
GOAL, OBJECT, POST = Thing("goal", "object"), Thing("object", "object"), Thing("obstacle", "0")
TARGET = Pose2D(0.15, 0.0, 0.0)
SCENE = Scene.example().replace(obstacles=[{"disc": 0.02, "height": 0.1, "pose": (-0.3, 0.2, 0)}])
WITHOUT_ROS = "import sys; sys.modules['rclpy'] = None; from push_tools.cli import main; main()"
# Without a GPU, sixty frames a second would take all of the processor.
FEW_FRAMES = """
    window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 500);
    window.cancelAnimationFrame = clearTimeout;
"""


@pytest.fixture
def game():
    with Game(Level(SCENE, Arrangement({"object": PoseGoal(TARGET)}))) as game:
        game.speed = 10.0
        yield game


def play_out(game):
    game.advance()
    while not (game.event and game.event.phase is Phase.DONE):
        game.advance()
    return game.event


@pytest.mark.parametrize(
    ("thing", "pose"),
    [(GOAL, Pose2D(0.05, 0.08, 0.5)), (OBJECT, Pose2D(0.2, -0.08, 0.3)), (POST, Pose2D(-0.06, 0.0, 0.0))],
)
def test_the_object_arrives_whatever_is_moved_in_mid_stroke(game, thing, pose):
    moved_at = []

    def meddle():
        if not moved_at and game.world.object_pose().x > 0.03:
            moved_at.append(game.world.object_pose().x)
            game.ask(game.hold)
            game.ask(partial(game.put, thing, pose))

    game.on_frame = meddle
    assert play_out(game).reached
    assert moved_at[0] < 0.1
    assert thing == OBJECT or game.things()[thing][1] == pose
    distance_m, angle_rad = pose_errors(game.world.object_pose(), pose if thing == GOAL else TARGET)
    assert (distance_m <= 0.003, angle_rad <= math.radians(2)) == (True, True)


@pytest.mark.parametrize(
    ("thing", "x", "y", "remark"),
    [(OBJECT, 0.44, 0, "table"), (OBJECT, -0.3, 0.2, "an obstacle"), (POST, 0, 0, "an object")],
)
def test_a_solid_thing_goes_back_if_there_is_no_room(game, thing, x, y, remark):
    before = game.things()
    game.put(thing, Pose2D(x, y, 0.0))
    assert remark in game.remark
    assert game.things() == before


def test_a_goal_that_cannot_be_met_says_why(game):
    game.put(GOAL, Pose2D(-0.3, 0.2, 0.0))
    assert play_out(game).error_code is ErrorCode.UNREACHABLE
    assert "inside an obstacle" in game.event.error_msg


def test_an_object_that_is_taken_from_an_arrangement_is_brought_back(game):
    game.load(Level(shipped_levels()["Three objects"].scene))
    assert play_out(game).pushes == 0
    game.ask(partial(game.put, Thing("object", "lid"), Pose2D(0.12, 0.1, 0.0)))
    assert [each.name for each in play_out(game).objects if each.pushes] == ["lid"]
    assert math.dist(game.world.object_pose("lid")[:2], (0.2, 0.12)) <= 0.003


def test_every_level_and_every_random_change_leaves_goals_that_may_be_met(game):
    for level in shipped_levels().values():
        game.load(level)
        for change in (lambda: None, game.add_obstacle, game.draw_goals):
            change()
            for name, goal in game.goals.items():
                goal.check(game.world.scene.focus(name, {}))
        assert len(game.world.scene.obstacles) == len(level.scene.obstacles) + 1
        assert not game.remark


def test_the_server_answers_only_its_own_page_on_this_machine(monkeypatch):
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *_: pytest.fail("it asked for a public link"))
    server = LocalServer(0)
    try:
        port = server.get_port()
        sockets = [each for each in psutil.Process().net_connections() if each.laddr.port == port]
        assert [each.laddr.ip for each in sockets] == ["127.0.0.1"]
        assert server.request_share_url() is None
        for origin in ("http://elsewhere.invalid", "null", f"http://127.0.0.1:{port + 1}"):
            with pytest.raises(InvalidStatus, match="403"):
                connect(f"ws://127.0.0.1:{port}", origin=origin, proxy=None)
        answers = []
        for host in (f"localhost:{port}", f"localhost.elsewhere.invalid:{port}"):
            (link := HTTPConnection("127.0.0.1", port)).request("GET", "/", headers={"Host": host})
            answers.append(link.getresponse())
            answers[-1].read()
        assert [each.status for each in answers] == [200, 403]
        assert "frame-ancestors 'none'" in answers[0].headers["Content-Security-Policy"]
    finally:
        server.stop()


class Table:
    """The canvas, addressed by points of the table frame."""

    def __init__(self, page):
        self._page = page

    def pixel(self, point):
        box, (eye, focus) = self._page.locator("canvas").first.bounding_box(), viewpoint(SCENE)
        ahead = (focus - eye) / np.linalg.norm(focus - eye)
        right, down, depth = np.array([(1, 0, 0), np.cross(ahead, (1, 0, 0)), ahead]) @ (point - eye)
        scale = box["height"] / 2 / math.tan(FIELD_OF_VIEW_RAD / 2) / depth
        return box["x"] + box["width"] / 2 + scale * right, box["y"] + box["height"] / 2 + scale * down

    def shows_amber(self, *places):
        """For each place, whether any of its points is amber."""
        picture = Image.open(io.BytesIO(self._page.screenshot())).convert("RGB")
        colours = [[picture.getpixel(tuple(map(round, self.pixel(at)))) for at in each] for each in places]
        return [any(red > blue + 60 for red, _, blue in each) for each in colours]

    def drag(self, start, end):
        self._page.mouse.move(*self.pixel(start))
        self._page.mouse.down()
        self._page.mouse.move(*self.pixel(end), steps=3)
        self._page.mouse.up()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs scripts/install-system-packages --browser")
def test_in_a_browser_the_object_follows_a_goal_that_is_turned_and_dragged(tmp_path):
    (scene := tmp_path / "<b>mine.yaml").write_text(
        SCENE.replace(object={"box": (0.16, 0.06), "height": 0.07}).to_yaml()
    )
    command = [sys.executable, "-c", WITHOUT_ROS, "play", "--scene", scene, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as play, sync_playwright() as browsers:
        try:
            url, asked = re.search(r"http\S+", play.stdout.readline())[0], []
            chromium = browsers.chromium.launch(executable_path=shutil.which("chromium"))
            page = chromium.new_page(viewport={"width": 800, "height": 380})
            page.set_default_timeout(DEADLINE_S * 1000)
            page.on("request", lambda request: asked.append(request.url))
            page.add_init_script(FEW_FRAMES)
            page.goto(f"{url}?fixedDpr=0.5")
            page.add_style_tag(content=".mantine-Notifications-root { display: none }")  # Of the missing GPU.
            page.get_by_text("Reached in 0 pushes").wait_for()
            # The stick may come to rest in front of one point of the box's top, but not of both.
            table, tops = Table(page), [[(-0.04, 0.0, 0.07)], [(0.173, -0.042, 0.07), (0.147, -0.062, 0.07)]]
            assert wait_until(lambda: table.shows_amber(*tops) == [True, False], DEADLINE_S)

            table.drag(
                (0.107, 0.0, 0.004), (0.067, -0.084, 0.004)
            )  # The knob on the goal's ring, by 0.9 rad.
            table.drag((0.0, 0.0, 0.115), (0.2, -0.1, 0.115))  # The head of the goal's pin.
            page.get_by_text(re.compile("Reached in [1-9]")).wait_for()
            assert wait_until(lambda: table.shows_amber(*tops) == [False, True], DEADLINE_S)
            page.get_by_text(re.compile("Reached in [1-9]")).wait_for()
            assert re.search(r"\d+ candidates.*Tip time\s+\d+%", page.inner_text("body"), re.DOTALL)
            assert page.get_by_role("combobox").first.input_value() == scene.name
            assert all(each.startswith((url, "blob:", "data:")) for each in asked)
        finally:
            play.send_signal(signal.SIGINT)
    assert play.returncode == 130
