"""The films in a bag."""

from collections.abc import Sequence
from pathlib import Path

from push_arm.arm import Position
from push_controller import Phase
from push_recording.bags.goals import RecordedGoal, goal_id, pose_of
from push_recording.bags.messages import EVENTS, POSES, TRUE_POSES, TRUE_TIP, seconds
from push_recording.bags.reader import is_known, planar_pose
from push_recording.bags.storage import Bag
from push_recording.films.film import Film


def read_films(path: Path, tasks: Sequence[Sequence[RecordedGoal]]) -> list[Film]:
    """A film of each task, given as its goals: by the simulator's truth, or else as the sensor saw it."""
    films = [(Film(is_true=True), Film(is_true=False)) for _ in tasks]
    of_goal = {goal.id: pair for task, pair in zip(tasks, films, strict=True) for goal in task}
    rolling: dict[str, tuple[Film, Film]] = {}  # By namespace.
    ended: set[str] = set()
    tips: dict[str, Position] = {}
    for topic, _, data in Bag(path).messages({EVENTS, POSES, TRUE_POSES, TRUE_TIP}):
        space = topic.namespace
        if (topic.name != EVENTS and space not in rolling) or (message := topic.decode(data)) is None:
            continue
        time_s = seconds(message.header.stamp)
        if topic.name == TRUE_TIP:
            tips[space] = (message.point.x, message.point.y, message.point.z)
        elif topic.name != EVENTS:
            film = rolling[space][topic.name == POSES]
            assert film.cue
            film.add_moment(time_s, {film.cue.moving: planar_pose(message)}, tips.get(space))
        elif is_known(message) and (key := goal_id(message)) in of_goal.keys() - ended:
            rolling[space] = true, seen = of_goal[key]
            true.add_event(message)
            seen.add_event(message)
            assert seen.cue
            if message.has_estimate and message.phase in (Phase.PLANNING, Phase.DONE):
                seen.add_moment(time_s, {seen.cue.moving: pose_of(message.pose)}, tips.get(space))
            if message.phase == Phase.DONE:
                if true.moments:
                    true.add_moment(max(time_s, true.moments[-1].time_s), {}, tips.get(space))
                ended.add(key)
                del rolling[space]
    return [true if true.moments else seen for true, seen in films]
