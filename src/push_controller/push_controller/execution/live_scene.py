"""The scene with the obstacles of the moment."""

from collections.abc import Callable, Sequence

from push_core import Obstacle, Scene

_JITTER_M = 0.0005


def are_among(obstacles: Sequence[Obstacle], known: Sequence[Obstacle], slack_m: float) -> bool:
    """Whether each obstacle is a known one, of which no point has moved by more than `slack_m`."""

    def is_same(one: Obstacle, other: Obstacle) -> bool:
        if abs(one.pose[0] - other.pose[0]) > slack_m or abs(one.height - other.height) > slack_m:
            return False
        return (
            one.footprint.placed(one.pose).hausdorff_distance(other.footprint.placed(other.pose)) <= slack_m
        )

    return all(any(is_same(each, other) for other in known) for each in set(obstacles) - set(known))


class LiveScene:
    """`on_change` hears each new scene. A detector's jitter is no change."""

    def __init__(self, scene: Scene, on_change: Callable[[Scene], None] = lambda scene: None) -> None:
        self.scene = scene
        self._on_change = on_change

    def obstacles(self) -> tuple[Obstacle, ...]:
        return self.scene.obstacles

    def set_obstacles(self, obstacles: Sequence[Obstacle]) -> None:
        known = self.scene.obstacles
        if not (are_among(obstacles, known, _JITTER_M) and are_among(known, obstacles, _JITTER_M)):
            self.scene = self.scene.replace(obstacles=obstacles)
            self._on_change(self.scene)
