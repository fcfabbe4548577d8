"""The films of recorded tasks."""

from collections.abc import Sequence
from pathlib import Path

from push_arm.arm import Position
from push_controller import Phase
from push_core.push import pushes_into_frame
from push_recording.bags.arrangements import task_id
from push_recording.bags.goals import RecordedGoal, pose_of
from push_recording.bags.messages import EVENTS, POSES, TRUE_POSES, TRUE_TIP, seconds
from push_recording.bags.reader import is_known, planar_pose
from push_recording.bags.storage import Bag
from push_recording.films.film import Cue, Film

_SKETCHED_PUSH_S, _SKETCHED_WAY_S = 0.9, 0.3


def read_films(path: Path, goals: Sequence[RecordedGoal]) -> list[Film]:
    """A film of each goal: by the simulator's truth if the bag has it, or else as the sensor saw it."""
    films = {goal.id: (Film(is_true=True), Film(is_true=False)) for goal in goals}
    awaited = set(films)
    rolling: dict[str, tuple[Film, Film]] = {}  # By namespace.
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
            film.add_moment(time_s, {topic.object: planar_pose(message)}, tips.get(space))
        elif is_known(message) and (key := task_id(message)) in awaited:
            rolling[space] = true, seen = films[key]
            true.add_event(message)
            seen.add_event(message)
            looks = {each.name: pose_of(each.pose) for each in message.objects}
            looks |= {message.moving: pose_of(message.pose)} if message.has_estimate else {}
            if message.phase in (Phase.PLANNING, Phase.DONE):
                seen.add_moment(time_s, looks, tips.get(space))
            if message.phase == Phase.DONE and not message.moving:
                true.add_moment(time_s, {}, tips.get(space))
                awaited.remove(key)
                del rolling[space]
    return [true if true.moments else seen for true, seen in films.values()]


def sketch(goal: RecordedGoal) -> Film:
    """A film from the looks and pushes alone, in which each straight push takes the same time."""
    film, time_s = Film(is_true=False), 0.0
    film.take_up(goal, 0)
    film.add_moment(time_s, goal.starts, None)
    for number, step in sorted(goal.steps.items()):
        scene, name = step.scene, step.moving
        afters = [*(each.pose for each in step.stretches[1:]), step.after]
        for (before, push, _), after in zip(step.pieces, afters, strict=True):
            film.cue = Cue(goal.scene, name, number, push, step.predicted)
            local = pushes_into_frame(before, push.array)
            free_m = float(scene.object.footprint.free_travels(local, scene.contact_radius_m))
            time_s += _SKETCHED_WAY_S
            for share, pose in (
                (0.0, before),
                (min(free_m / (push.length_m or 1.0), 0.99), before),
                (1.0, after),
            ):
                x, y = (
                    start + share * (end - start) for start, end in zip(push.start, push.end, strict=True)
                )
                tip = (x, y, goal.scene.tip_height_m)
                film.add_moment(time_s + share * _SKETCHED_PUSH_S, {name: pose or before}, tip)
            time_s += _SKETCHED_PUSH_S
    film.take_up(goal, goal.pushes)
    film.add_moment(time_s + _SKETCHED_WAY_S, {}, None)
    return film
