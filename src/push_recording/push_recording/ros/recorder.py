"""`recorder`: writes a graph's goals, poses and depth frames to a bag."""

import time
from pathlib import Path

from pydantic import Field

from push_core import InputError
from push_core.ros.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from push_core.ros.node import PushNode, SceneParameters, run_node
from push_recording.bags.messages import EVENTS, TOPICS, build, encode, own_topics
from push_recording.bags.writer import BagWriter
from push_recording.ros.subscriptions import Subscriptions

_LINGER_S = 1.0  # The result of a goal that ends with the graph may still be on its way.


class RecorderParameters(SceneParameters):
    bag: str = Field("", description="The folder to record to; it must not hold anything yet.")
    all_frames: bool = Field(False, description="Keep every depth frame, not only those decided on.")


class Recorder(PushNode[RecorderParameters]):
    def __init__(self) -> None:
        super().__init__("recorder", RecorderParameters)
        if not self.settings.bag:
            raise InputError("the recorder needs the parameter bag, the folder to record to")
        scene = self.settings.load_scene()
        self._bag = BagWriter(Path(self.settings.bag), self.get_namespace(), self.settings.all_frames)
        self._closing_s: float | None = None
        self._recorded = Subscriptions(self, self._bag, own_topics(scene))
        self._recorded.write("scene", encode(build(TOPICS["scene"], data=scene.to_yaml())))
        publish_diagnostics(self, self._assess)
        self.get_logger().info(f"recording to {self.settings.bag}")

    def wind_down(self) -> bool:
        self._closing_s = self._closing_s or time.monotonic() + _LINGER_S
        if time.monotonic() < self._closing_s:
            return False
        try:
            self._bag.close()
        except OSError as error:
            raise SystemExit(str(error)) from None
        if self._recorded.gaps:
            raise SystemExit(self._describe_gaps())
        return True

    def _assess(self) -> dict[str, Health]:
        if self._bag.failure:
            level, message = ERROR, self._bag.failure
        elif self._recorded.gaps:
            level, message = ERROR, self._describe_gaps()
        elif not self._recorded.hears_events():
            level, message = WARN, f"recording no goals, as nothing publishes {EVENTS}"
        else:
            level, message = OK, "recording"
        return {"bag": Health(level, message, {"goals": self._bag.results})}

    def _describe_gaps(self) -> str:
        gaps = self._recorded.gaps
        return f"{self.settings.bag} is incomplete; gaps: {len(gaps)}, the last because {gaps[-1]}"


def main() -> None:
    run_node(Recorder)
