"""Every kind of fault, when it may strike, and how the goal must end."""

import math
from dataclasses import replace
from functools import partial
from signal import SIGKILL, SIGTERM

from push_bench.faults import clients, tampering
from push_bench.faults import injections as do
from push_bench.faults.case import Kind, Onset
from push_bench.faults.cell import NO_RESULT
from push_bench.faults.poses import Setup
from push_core import ErrorCode

_BEFORE, _APPROACH, _JOINED = (Onset.BEFORE,), (Onset.APPROACH,), (Onset.JOINED,)
_ARRIVAL = (Onset.ARRIVAL,)
_IN_FIRST_PUSH = (Onset.APPROACH, Onset.CONTACT)
_IN_PUSH = (*_IN_FIRST_PUSH, Onset.JOINED)
_IN_GOAL = (Onset.LOOK, *_IN_PUSH)
_ANY = (Onset.BEFORE, *_IN_GOAL)
_IN_MOVE = (*_IN_FIRST_PUSH, Onset.SECOND_MOVE)
_PHASES = (Onset.LOOK, Onset.PLAN, *_IN_PUSH, Onset.SECOND_LOOK)

_REACHED = (ErrorCode.NONE.name,)
_ARM = (ErrorCode.ARM_FAULT.name,)
_CAMERA = (ErrorCode.CAMERA_FAULT.name,)
_CANCELED = (ErrorCode.CANCELED.name,)
_LOST = (ErrorCode.OBJECT_LOST.name,)
_MODEL = (ErrorCode.DYNAMICS_UNAVAILABLE.name,)
_PREEMPTED = (ErrorCode.PREEMPTED.name,)
_STALLED = (ErrorCode.NO_PROGRESS.name,)
_UNREACHABLE = (ErrorCode.UNREACHABLE.name,)

_STICK = partial(do.object_fault, "sim_bridge/stick_object")
_REMOVE = partial(do.object_fault, "sim_bridge/remove_object")
_OTHER_BOXES_M = [(0.10, 0.08, 0.07), (0.14, 0.12, 0.07), (0.12, 0.10, 0.05)]
_TOPPLED_M = [(0.12, 0.07, 0.10), (0.07, 0.10, 0.12)]
_AHEAD = partial(tampering.advance_clock, 60.0)
_NAN = partial(tampering.scale_pose, math.nan)
_RESTAMP_ONE = partial(tampering.restamp, 1)
_ONE_JUMP = partial(do.poses_jump, 6, 10_000)
_ONE_RIVAL = partial(clients.rival_goals, 1)

# These need a first push that is long enough to be still under way when the fault strikes.
_long = partial(Kind, is_straight=True)


def _frames(name: str, how: tampering.Tampering, endings: tuple[str, ...]) -> Kind:
    return Kind(name, partial(do.tampered, how), _ANY, endings)


def _unseen(name: str, how: tampering.Tampering, endings: tuple[str, ...]) -> Kind:
    return Kind(name, partial(do.blinded, how), _JOINED, endings, stop_s=math.inf)


_WITH_CAMERA = [
    Kind("tracker killed", partial(do.killed, "tracker"), _ANY, _CAMERA),
    Kind("tracker frozen", partial(do.frozen, "tracker"), _ANY, _CAMERA),
    # It may or may not be back within camera_timeout_s.
    Kind("tracker restarted", partial(do.restarted, "tracker", SIGKILL), _ANY, _REACHED + _CAMERA),
    Kind("tracker late", partial(do.started_late, "tracker"), _BEFORE, _CAMERA),
    Kind("dynamics_server killed", partial(do.killed, "dynamics_server"), _ANY, _MODEL),
    Kind("dynamics_server frozen", partial(do.frozen, "dynamics_server"), _ANY, _MODEL),
    Kind("dynamics_server restarted", partial(do.restarted, "dynamics_server", SIGKILL), _ANY, _REACHED),
    Kind("dynamics_server late", partial(do.started_late, "dynamics_server"), _BEFORE, _REACHED),
    _long("sim_bridge killed", partial(do.killed, "sim_bridge"), _IN_PUSH, _ARM),
    _long("sim_bridge frozen", partial(do.frozen, "sim_bridge"), _IN_PUSH, _ARM),
    _long("sim_bridge restarted", partial(do.restarted, "sim_bridge", SIGTERM), _IN_PUSH, _ARM),
    Kind("sim_bridge late", partial(do.started_late, "sim_bridge"), _BEFORE, _CAMERA),
    Kind("push_server killed", partial(do.killed, "push_server"), _IN_GOAL, (NO_RESULT,)),
    Kind("push_server frozen", partial(do.frozen, "push_server"), _IN_GOAL, (NO_RESULT,)),
    _long("push_server paused in a push", partial(do.paused, "push_server"), _APPROACH, _ARM),
    Kind("push_server paused at rest", partial(do.paused, "push_server"), (Onset.LOOK,), _REACHED),
    Kind("push_server restarted", partial(do.restarted, "push_server", SIGTERM), _IN_GOAL, _CANCELED),
    Kind("push_server late", partial(do.started_late, "push_server"), _BEFORE, _REACHED),
    Kind("recorder killed", partial(do.killed, "recorder"), _IN_GOAL, _REACHED, do.recorded),
    Kind("recorder frozen", partial(do.frozen, "recorder"), _IN_GOAL, _REACHED, do.recorded),
    Kind("recorder paused", do.recorder_paused, _IN_GOAL, _REACHED, do.recorded),
    Kind("recorder restarted", partial(do.restarted, "recorder", SIGTERM), _IN_GOAL, _REACHED, do.recorded),
    Kind("recorder late", partial(do.started_late, "recorder"), _BEFORE, _REACHED, do.recorded),
    Kind("disk full", do.disk_full, _ANY, _REACHED, do.recorded),
    _frames("three frames in four lost", tampering.lose_three_in_four, _REACHED),
    _frames("all frames lost", tampering.lose_all, _CAMERA),
    _frames("frames 1 s late", partial(tampering.delay, 1.0), _REACHED),
    _frames("frames 3 s late", partial(tampering.delay, 3.0), _CAMERA),
    _frames("every frame twice", tampering.double, _REACHED),
    _frames("one frame repeated", tampering.repeat_one, _CAMERA),
    _frames("one image under new stamps", _RESTAMP_ONE, _CAMERA),
    _frames("eight images in turn under new stamps", partial(tampering.restamp, 8), _CAMERA),
    _frames("old frames in a loop", tampering.replay, _CAMERA),
    _frames("old frames among new", tampering.mix_in_old, _REACHED),
    _frames("camera's clock reset", tampering.restart_clock, _CAMERA),
    _frames("camera's clock ahead", _AHEAD, _CAMERA),
    Kind("camera covered", do.covered, _ANY, _CAMERA),
    # Only a look at the resting ball shows it.
    Kind("camera slid or turned", do.camera_moved, _BEFORE, _CAMERA, stop_s=math.inf),
    Kind("clock set back", partial(do.clock_set, -1), _ANY, _REACHED),
    Kind("clock set forward", partial(do.clock_set, 1), _ANY, _REACHED),
    Kind("object moved", partial(do.moved, do.pushed), (*_IN_GOAL, Onset.SECOND_LOOK), _REACHED),
    Kind("object moved off its goal", partial(do.moved, do.pushed), _ARRIVAL, _REACHED),
    Kind("the same behind a frozen image", do.moved_unseen, _ARRIVAL, _CAMERA),
    Kind("object removed", _REMOVE, _ANY, _LOST),
    Kind("object swapped", partial(do.replaced, _OTHER_BOXES_M), _ANY, _LOST),
    Kind("object toppled", partial(do.replaced, _TOPPLED_M), _ANY, _LOST),
    Kind("object stuck", _STICK, (Onset.BEFORE, Onset.CONTACT), _STALLED),
    _long("obstacle on the target", partial(clients.target_blocked, True), _IN_FIRST_PUSH, _UNREACHABLE),
    _long("can on the target", partial(clients.target_blocked, False), _IN_FIRST_PUSH, _UNREACHABLE),
    _long("can in the way", clients.can_in_the_way, _BEFORE, _REACHED, is_paced=True),
    Kind("obstacle jitters", clients.jittering_obstacle, _BEFORE, _REACHED, is_paced=True),
    Kind("model returns NaN", partial(do.broken_model, "nan"), _ANY, _MODEL),
    Kind("model returns too little", partial(do.broken_model, "short"), _ANY, _MODEL),
    Kind("model's description malformed", partial(do.broken_model, "description"), _BEFORE, _MODEL),
    Kind("two goals at once", _ONE_RIVAL, _BEFORE, _PREEMPTED + _REACHED, rivals=True),
    Kind("a second goal", _ONE_RIVAL, _IN_GOAL, _PREEMPTED, rivals=True),
    Kind("forty goals at once", partial(clients.rival_goals, 40), _IN_GOAL, _PREEMPTED, rivals=True),
    Kind("the same goal once a second", clients.repeated_goal, _ANY, _REACHED, rivals=True),
    Kind("a second goal that is bad", clients.bad_rival_goal, _APPROACH, _REACHED),
    Kind(
        "a second goal, cancelled",
        clients.cancelled_rival_goal,
        _IN_PUSH,
        _CANCELED + _PREEMPTED,
        clients.post_nearby,
        rivals=True,
    ),
    Kind("a second graph", clients.second_graph, (Onset.LOOK,), _REACHED),
    *(Kind(f"cancel in the {each}", clients.cancelled, (each,), _CANCELED) for each in _PHASES),
]

_WITH_MARKER = [
    Kind("pose_relay killed", partial(do.killed, "pose_relay"), _ANY, _CAMERA),
    Kind("pose_relay frozen", partial(do.frozen, "pose_relay"), _ANY, _CAMERA),
    Kind(
        "pose_relay restarted", partial(do.restarted, "pose_relay", SIGKILL), _ANY, _REACHED + _LOST + _CAMERA
    ),
    _frames("all poses lost", tampering.lose_all, _LOST),
    _frames("poses 0.5 s late", partial(tampering.delay, 0.5), _REACHED),
    _frames("poses 3 s late", partial(tampering.delay, 3.0), _LOST),
    _frames("one pose repeated", tampering.repeat_one, _CAMERA),
    # It takes half a second to tell that from a slow source, in which a push may begin.
    Kind(
        "one pose under new stamps",
        partial(do.tampered, _RESTAMP_ONE),
        _ANY,
        _CAMERA,
        do.after_a_rest,
        stop_s=2.5,
    ),
    Kind("object moved behind a frozen pose", do.moved_unseen, _ARRIVAL, _CAMERA),
    _frames("source's clock ahead", _AHEAD, _CAMERA),
    _frames("poses are NaN", _NAN, _CAMERA),
    _frames("poses in millimetres", partial(tampering.scale_pose, (1000, 1000, 1000, 1)), _LOST),
    _frames("poses in an unknown frame", tampering.rename_frame, _CAMERA),
    Kind("poses jump for 0.3 s", _ONE_JUMP, _ANY, _REACHED),
    Kind("one pose in twenty jumps", partial(do.poses_jump, 1, 20), _ANY, _REACHED),
    Kind("noise grows to 1 mm", partial(do.poses_noisier, 0.001), _ANY, _REACHED),
    # No camera sees the obstacle here.
    _long(
        "obstacle, then a restart", clients.target_blocked_over_a_restart, _BEFORE, _UNREACHABLE, stop_s=0.0
    ),
]

_WITH_SEVERAL = [
    Kind("cancel", clients.cancelled, (Onset.LOOK, *_IN_MOVE), _CANCELED),
    Kind("a second goal", _ONE_RIVAL, _IN_FIRST_PUSH, _PREEMPTED, rivals=True),
    Kind("tracker killed", partial(do.killed, "tracker"), _IN_MOVE, _CAMERA),
    Kind("tracker restarted", partial(do.restarted, "tracker", SIGKILL), _IN_MOVE, _REACHED + _CAMERA),
    Kind("dynamics_server killed", partial(do.killed, "dynamics_server"), _IN_MOVE, _MODEL),
    Kind("sim_bridge killed", partial(do.killed, "sim_bridge"), _APPROACH, _ARM),
    Kind("push_server killed", partial(do.killed, "push_server"), _IN_MOVE, (NO_RESULT,)),
    Kind("push_server restarted", partial(do.restarted, "push_server", SIGTERM), _IN_MOVE, _CANCELED),
    Kind("the pushed one moved", partial(do.moved, do.pushed), _IN_FIRST_PUSH, _REACHED),
    Kind("a placed one moved", partial(do.moved, do.placed), _IN_MOVE, _REACHED),
    Kind("one with no goal moved", partial(do.moved, do.without_goal), _IN_FIRST_PUSH, _REACHED),
    Kind("the pushed one removed", _REMOVE, _IN_FIRST_PUSH, _LOST, do.first_is_pushed),
    # One that is not seen may be hidden by the arm, so the move is finished first.
    Kind("a placed one removed", _REMOVE, _IN_FIRST_PUSH, _LOST, do.first_is_placed, stop_s=math.inf),
    Kind("one with no goal removed", _REMOVE, _IN_FIRST_PUSH, _LOST, stop_s=math.inf),
]

_WITH_POLICY = [
    Kind("cancel", clients.cancelled, _JOINED, _CANCELED),
    Kind("servo stalls", do.servo_stalled, _JOINED, _ARM),
    Kind("tip knocked off its way", do.tip_knocked_up, _JOINED, _ARM),
    Kind("object moved", partial(do.moved, do.pushed), _IN_PUSH, _REACHED),
    _unseen("all poses lost", tampering.lose_all, _LOST),
    _unseen("one pose repeated", tampering.repeat_one, _LOST),
    _unseen("poses are NaN", _NAN, _LOST),
    _unseen("source's clock ahead", _AHEAD, _CAMERA),
    _unseen("one pose under new stamps", _RESTAMP_ONE, _CAMERA),
    Kind("object moved behind a frozen pose", do.moved_unseen, _ARRIVAL, _CAMERA, stop_s=math.inf),
    Kind("poses 0.5 s late", partial(do.tampered, partial(tampering.delay, 0.5)), _IN_PUSH, _REACHED),
    Kind("poses jump for 0.3 s", _ONE_JUMP, _IN_PUSH, _REACHED),
]

KINDS = [
    replace(kind, name=f"{setup}: {kind.name}", setup=setup)
    for setup, kinds in zip(Setup, (_WITH_CAMERA, _WITH_MARKER, _WITH_SEVERAL, _WITH_POLICY), strict=True)
    for kind in kinds
]
"""Those of one set-up follow each other, so that a graph serves many cases."""
