"""Every kind of fault, when it may strike, and how the goal must end."""

from functools import partial
from signal import SIGKILL, SIGTERM

from push_bench.faults import injections as do
from push_bench.faults import tampering
from push_bench.faults.case import Kind, Onset
from push_bench.faults.sent_goal import NO_RESULT
from push_core import ErrorCode

_BEFORE, _APPROACH = (Onset.BEFORE,), (Onset.APPROACH,)
_IN_PUSH = (Onset.APPROACH, Onset.CONTACT)
_IN_GOAL = (Onset.LOOK, *_IN_PUSH)
_ANY = (Onset.BEFORE, *_IN_GOAL)

_REACHED = (ErrorCode.NONE.name,)
_ARM = (ErrorCode.ARM_FAULT.name,)
_CAMERA = (ErrorCode.CAMERA_FAULT.name,)
_CANCELED = (ErrorCode.CANCELED.name,)
_LOST = (ErrorCode.OBJECT_LOST.name,)
_MODEL = (ErrorCode.DYNAMICS_UNAVAILABLE.name,)
_PREEMPTED = (ErrorCode.PREEMPTED.name,)

_STICK = partial(do.object_fault, "sim_bridge/stick_object")
_OTHER_BOXES_M = [(0.10, 0.08, 0.07), (0.14, 0.12, 0.07), (0.12, 0.10, 0.05)]
_TOPPLED_M = [(0.12, 0.07, 0.10), (0.07, 0.10, 0.12)]


def _frames(name: str, how: tampering.Tampering, endings: tuple[str, ...]) -> Kind:
    return Kind(name, partial(do.tampered, how), _ANY, endings)


KINDS = [
    Kind("tracker killed", partial(do.killed, "tracker"), _ANY, _CAMERA),
    Kind("tracker frozen", partial(do.frozen, "tracker"), _ANY, _CAMERA),
    # It may or may not be back within camera_timeout_s.
    Kind("tracker restarted", partial(do.restarted, "tracker", SIGKILL), _IN_GOAL, _REACHED + _CAMERA),
    Kind("tracker late", partial(do.started_late, "tracker"), _BEFORE, _CAMERA),
    Kind("dynamics_server killed", partial(do.killed, "dynamics_server"), _ANY, _MODEL),
    Kind("dynamics_server frozen", partial(do.frozen, "dynamics_server"), _ANY, _MODEL),
    Kind("dynamics_server restarted", partial(do.restarted, "dynamics_server", SIGKILL), _ANY, _REACHED),
    Kind("dynamics_server late", partial(do.started_late, "dynamics_server"), _BEFORE, _REACHED),
    Kind("sim_bridge killed", partial(do.killed, "sim_bridge"), _IN_PUSH, _ARM),
    Kind("sim_bridge frozen", partial(do.frozen, "sim_bridge"), _IN_PUSH, _ARM),
    Kind("sim_bridge restarted", partial(do.restarted, "sim_bridge", SIGTERM), _IN_PUSH, _ARM),
    Kind("sim_bridge late", partial(do.started_late, "sim_bridge"), _BEFORE, _CAMERA),
    Kind("push_server killed", partial(do.killed, "push_server"), _IN_GOAL, (NO_RESULT,)),
    Kind("push_server frozen", partial(do.frozen, "push_server"), _IN_GOAL, (NO_RESULT,)),
    Kind("push_server paused in a push", partial(do.paused, "push_server"), _APPROACH, _ARM),
    Kind("push_server paused at rest", partial(do.paused, "push_server"), (Onset.LOOK,), _REACHED),
    Kind("push_server restarted", partial(do.restarted, "push_server", SIGTERM), _IN_GOAL, _CANCELED),
    Kind("push_server late", partial(do.started_late, "push_server"), _BEFORE, _REACHED),
    Kind("recorder killed", partial(do.killed, "recorder"), _IN_GOAL, _REACHED, do.recorded),
    Kind("recorder frozen", partial(do.frozen, "recorder"), _IN_GOAL, _REACHED, do.recorded),
    Kind("recorder restarted", partial(do.restarted, "recorder", SIGTERM), _IN_GOAL, _REACHED, do.recorded),
    Kind("recorder late", partial(do.started_late, "recorder"), _BEFORE, _REACHED, do.recorded),
    Kind("disk full", do.disk_full, _ANY, _REACHED, do.recorded),
    _frames("three frames in four lost", tampering.lose_three_in_four, _REACHED),
    _frames("all frames lost", tampering.lose_all, _CAMERA),
    _frames("frames 1 s late", partial(tampering.delay, 1.0), _REACHED),
    _frames("frames 3 s late", partial(tampering.delay, 3.0), _CAMERA),
    _frames("every frame twice", tampering.double, _REACHED),
    _frames("one frame repeated", tampering.repeat_one, _CAMERA),
    _frames("one image under new stamps", tampering.restamp_one, _CAMERA),
    _frames("old frames in a loop", tampering.replay, _CAMERA),
    _frames("old frames among new", tampering.mix_in_old, _REACHED),
    _frames("camera's clock reset", tampering.restart_clock, _CAMERA),
    _frames("camera's clock ahead", partial(tampering.advance_clock, 60.0), _CAMERA),
    Kind("camera covered", do.covered, _ANY, _CAMERA),
    Kind("clock set back", partial(do.clock_set, -1), _ANY, _REACHED),
    Kind("clock set forward", partial(do.clock_set, 1), _ANY, _REACHED),
    Kind("object moved", do.moved, (*_IN_GOAL, Onset.SECOND_LOOK), _REACHED),
    Kind("object removed", partial(do.object_fault, "sim_bridge/remove_object"), _ANY, _LOST),
    Kind("object swapped", partial(do.replaced, _OTHER_BOXES_M), _ANY, _LOST),
    Kind("object toppled", partial(do.replaced, _TOPPLED_M), _ANY, _LOST),
    Kind("object stuck", _STICK, (Onset.BEFORE, Onset.CONTACT), (ErrorCode.NO_PROGRESS.name,)),
    Kind("obstacle on the target", do.target_blocked, _APPROACH, (ErrorCode.UNREACHABLE.name,)),
    Kind("model returns NaN", partial(do.broken_model, "nan"), _ANY, _MODEL),
    Kind("model returns too little", partial(do.broken_model, "short"), _ANY, _MODEL),
    Kind("model's description malformed", partial(do.broken_model, "description"), _BEFORE, _MODEL),
    Kind("two goals at once", do.rival_goal, _BEFORE, _PREEMPTED + _REACHED, rivals=True),
    Kind("a second goal", do.rival_goal, _IN_GOAL, _PREEMPTED, rivals=True),
    Kind("a second goal that is bad", do.bad_rival_goal, _APPROACH, _REACHED),
    *(Kind(f"cancel in the {each}", do.cancelled, (each,), _CANCELED) for each in list(Onset)[1:]),
]
