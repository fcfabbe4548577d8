from push_bench.arm.episodes import franka_cases
from push_bench.calibration.suite import Conditions, run_cell


def test_a_cell_that_is_3_cm_and_3_degrees_off_is_calibrated_and_reaches_its_goal():
    row = run_cell(franka_cases(0, 1)[0], Conditions())
    assert row["outcome"] == "reached"
    assert max(row["camera (mm)"], row["arm (mm)"], row["camera to arm (mm)"]) < 1
    assert row["camera (mm)"] / 3 < row["camera.error (mm)"] < 0.6
