from push_bench.arm.episodes import franka_cases
from push_bench.calibration.suite import CONDITIONS, run_cell


def test_a_cell_that_is_3_cm_and_3_degrees_off_with_a_wrong_lens_is_calibrated_and_reaches_its_goal():
    row = run_cell(franka_cases(0, 1)[0], CONDITIONS["distorted, focal length +2%, depth -2%"])
    assert row["outcome"] == "reached"
    assert max(row["arm (mm)"], row["camera to arm (mm)"]) < 1
    assert row["camera (mm)"] / 3 < row["camera.error (mm)"] < 0.6
