from types import SimpleNamespace

from push_core import waiting


def test_a_deadline_leaves_out_the_time_for_which_this_process_was_frozen(monkeypatch):
    polls_s = iter([0.0, 0.5, 60.0, 60.9, 61.8])
    monkeypatch.setattr(waiting, "time", SimpleNamespace(monotonic=lambda: next(polls_s)))
    deadline = waiting.Deadline(3.0)
    assert [deadline.has_passed() for _ in range(4)] == [False, False, False, True]


def test_a_silence_is_endless_until_something_is_heard_and_then_ages_by_its_clock():
    silence = waiting.Silence(clock=iter([5.0, 6.0, 6.25]).__next__)
    assert silence.age_s == float("inf")
    silence.hear()
    assert silence.age_s == 0.25
