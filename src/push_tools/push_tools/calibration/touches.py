"""Where the person is asked to hold the ball, on a rectangular table or a round one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from push_arm.jointed.description import scene_robot
from push_arm.models import arm_model
from push_core import Scene
from push_core.pose import Array
from push_perception.calibration.corners import PLACEMENT_ERROR_M, fit_base, placement_error_m, plan_touches
from push_perception.calibration.rim import fit_base_to_rim, rim_places

_AT_A_SIDE = (
    "Hold one stop against the table's side {}, "
    "and guide the ball until it rests on the top and touches the stop."
)
_AT_A_CORNER = (
    "Hold a flat stop against each side of the table's {} corner, {}. "
    "Guide the ball until it rests on the top and touches both stops."
)


@dataclass(frozen=True)
class TouchPlan:
    """`fit` takes the ball's (3, 3) centres in the base's frame and the rough base, and gives the true base.

    `error_m` is the standard deviation that the hand's slips leave on the table.
    """

    places: Array
    instructions: Sequence[str]
    fit: Callable[[Array, Array], Array]
    error_m: float


def touches_for(scene: Scene) -> TouchPlan:
    base, model = scene_robot(scene).base.matrix, arm_model(scene)
    if scene.table.disc:
        places = rim_places(scene, base, model.reach_m[1])
        steps = [_AT_A_SIDE.format(_seen_from(base, place)) for place in places]
        return TouchPlan(places, _numbered(steps), partial(fit_base_to_rim, places), PLACEMENT_ERROR_M)
    touches = plan_touches(scene, base, model.reach_m[1], model.guided_reach_m)
    steps = [
        _AT_A_CORNER.format(f"{'-+'[x > 0]}x {'-+'[y > 0]}y", _seen_from(base, np.array([x, y, z])))
        for x, y, z in touches.places.tolist()
    ]
    if not touches.third_is_corner:
        steps[2] = "The third corner is out of reach. " + _AT_A_SIDE.format(
            _seen_from(base, touches.places[2])
        )
    return TouchPlan(touches.places, _numbered(steps), partial(fit_base, touches), placement_error_m(touches))


def _numbered(steps: Sequence[str]) -> list[str]:
    return [f"Touch {number} of {len(steps)}. {step}" for number, step in enumerate(steps, 1)]


def _seen_from(table_from_base: Array, place: Array) -> str:
    x, y, _ = np.linalg.solve(table_from_base[:3, :3], place - table_from_base[:3, 3])
    return (
        f"about {abs(x):.2f} m {'in front of' if x > 0 else 'behind'} the robot's base and {abs(y):.2f} m to "
        f"its own {'left' if y > 0 else 'right'}"
    )
