import runpy
from pathlib import Path

import numpy as np
import pytest

from push_arm.franka.session import DriverError, FrankaSession, Load
from push_arm.jointed.force import SpikeFilter

FakeDriver = runpy.run_path(str(Path(__file__).with_name("fake_driver.py")))["FakeDriver"]


@pytest.fixture
def driver():
    return FakeDriver()


@pytest.fixture
def session(driver, scene):
    return FrankaSession(driver, Load.of_stick(scene), 20.0, 0.05, lambda: None)


@pytest.fixture
def engaged(session, driver):
    session.start()
    session.engage()
    assert driver.calls[-1] == "command"
    assert not session.problems().first
    driver.calls.clear()
    return session


def test_starting_sets_load_and_limit_and_leaves_the_arm_free_to_be_guided(session, driver):
    assert "starting" in session.problems().driver
    session.start()
    assert driver.calls == ["restart", "set_load", "set_reflex_force"]
    assert (driver.load.mass_kg, driver.reflex_force_n) == (0.05, 30.0)
    assert "not active" in session.problems().first


def test_a_refused_load_fails_the_start_with_the_robots_reason(session, driver):
    driver.load_refusal = "invalid argument"
    with pytest.raises(DriverError, match="invalid argument"):
        session.start()
    assert not driver.commanding


def test_a_stick_in_the_hand_hangs_below_the_fingers_and_has_a_physical_inertia(scene):
    in_hand = scene.replace(robot={**dict(scene.robot), "stick": {"mount": "hand", "length": 0.1}})
    load = Load.of_stick(in_hand)
    assert load.centre_m == pytest.approx([0, 0, 0.1534])
    moments = np.linalg.eigvalsh(load.inertia_kg_m2)
    assert 0 < moments[2] <= moments[0] + moments[1]


@pytest.mark.parametrize(
    ("fault", "cause", "remedy"),
    [
        (FakeDriver.trip_reflex, "reflex (cartesian_reflex)", "clear_errors"),
        (FakeDriver.unplug, "connection to the robot is lost", "restart"),
        (lambda driver: setattr(driver, "exited", True), "the driver has exited", "restart"),
    ],
)
def test_a_silence_is_explained_and_only_the_user_ends_it(engaged, driver, fault, cause, remedy):
    fault(driver)
    assert engaged.problems().searching
    for _ in range(3):
        engaged.watch()
    assert cause in engaged.problems().first
    assert not engaged.problems().searching
    assert set(driver.calls) <= {"wake"}

    driver.plugged_in = True
    engaged.engage()
    assert driver.calls[-4:] == [remedy, "set_load", "set_reflex_force", "command"]
    assert not engaged.problems().first


def test_recovery_fails_while_the_cable_is_out_and_works_afterwards(engaged, driver):
    driver.unplug()
    with pytest.raises(DriverError, match="not reached the robot"):
        engaged.engage()
    assert engaged.problems().driver
    driver.plugged_in = True
    engaged.engage()
    assert driver.commanding


def test_connecting_again_for_calibration_leaves_the_arm_uncommanded(session, driver):
    session.start()
    driver.unplug()
    driver.plugged_in = True
    session.connect()
    assert (session.problems().driver, driver.commanding) == ("", False)


def test_recovery_never_overrides_the_user_stop(engaged, driver):
    driver.press_user_stop()
    with pytest.raises(DriverError, match="user stop is pressed"):
        engaged.engage()
    assert not {"clear_errors", "restart", "command"} & set(driver.calls)


@pytest.mark.parametrize("force_n", [21.0, float("nan")])
def test_too_much_force_stops_motion_before_the_reflex_would(engaged, driver, force_n):
    driver.force_n = force_n
    assert "is the object jammed" in engaged.problems().first


def test_engaging_a_ready_arm_does_nothing_and_releasing_hands_it_back(engaged, driver):
    engaged.engage()
    assert driver.calls == []
    engaged.release()
    assert not driver.commanding


def test_the_resting_force_is_tared_but_never_so_far_that_it_hides_a_contact(engaged, driver):
    for resting_n, most_n in [(3.0, 23.0), (-3.0, 17.0), (15.0, 25.0), (float("nan"), 20.0)]:
        driver.force_n = resting_n
        engaged.tare(max_tare_n=5.0)
        driver.force_n = most_n - 0.1
        assert not engaged.problems().first
        driver.force_n = most_n + 0.1
        assert "presses with 20 N" in engaged.problems().first


def filtered(forces_n):
    spikes = SpikeFilter()
    return np.array([spikes.update((force_n, 0.0, 0.0))[0] for force_n in forces_n])


def test_the_filter_drops_a_spike_and_does_not_delay_the_force_of_a_jam():
    assert filtered([2, 2, 2, 40, 2, 2, 2, 2]) == pytest.approx(2)
    ramp_n = 2.5 * np.arange(12)
    assert filtered(ramp_n)[2:] == pytest.approx(ramp_n[2:])
    assert filtered([0, 0, 0, 25, 25, 25]).tolist() == [0, 0, 0, 0, 25, 25]
    assert np.isnan(filtered([0, 0, np.nan])[-1])
