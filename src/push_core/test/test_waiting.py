from push_core import waiting


def test_a_deadline_leaves_out_the_time_for_which_this_process_was_frozen():
    polls_s = iter([0.0, 0.5, 60.0, 60.9, 61.8])
    deadline = waiting.Deadline(3.0, lambda: next(polls_s))
    assert [deadline.has_passed() for _ in range(4)] == [False, False, False, True]


def test_a_silence_is_endless_until_something_is_heard_and_then_ages_by_its_clock():
    silence = waiting.Silence(clock=iter([5.0, 6.0, 6.25]).__next__)
    assert silence.age_s == float("inf")
    silence.hear()
    assert silence.age_s == 0.25


def test_a_slow_condition_does_not_stretch_a_wait_but_a_stall_between_polls_does():
    def waited_s(condition_s, pauses_s):
        times_s, pauses_s = [0.0], iter(pauses_s)
        clock = waiting.Clock(lambda: sum(times_s), lambda: times_s.append(next(pauses_s, 0.5)))
        assert not waiting.wait_until(lambda: times_s.append(condition_s), 3.0, clock=clock)
        return sum(times_s)

    assert waited_s(2.0, []) == 4.5
    assert waited_s(0.0, [60.0]) == 62.5
