import numpy as np
import pytest
from PIL import Image

from push_core import InputError, Obstacle, Scene
from push_perception import Tracker
from push_perception.detection.frame_files import Frame, read_frame
from push_perception.detection.measure import measure
from push_perception.detection.objects import detect
from push_perception.detection.plane import find_table

SCENE = Scene.example()
POSE = (0.03, -0.02, 0.4)
ELL = [(0, 0), (0.14, 0), (0.14, 0.04), (0.04, 0.04), (0.04, 0.11), (0, 0.11)]
OTHERS = [
    Obstacle(disc=0.04, height=0.10, pose=(-0.2, 0.05, 0.0)),
    Obstacle(polygon=ELL, height=0.03, pose=(0.2, -0.2, 0.5)),
]


def test_measures_the_table_and_objects_and_writes_a_scene_that_tracks(render, lens):
    depth = render(SCENE, POSE, OTHERS, endless=False)
    found = detect(lens.points(depth).reshape(-1, 3))
    assert found.camera.position == pytest.approx(SCENE.camera.position, abs=0.002)
    assert found.table.size == pytest.approx(SCENE.table.size, abs=0.01)
    box, disc, ell = (each.prism for each in found.objects)
    assert (*box.box, box.height, disc.disc) == pytest.approx((0.12, 0.10, 0.07, 0.04), abs=0.001)
    assert box.pose == pytest.approx(POSE, abs=0.005)
    true_ell = OTHERS[1].footprint.placed(OTHERS[1].pose)
    assert ell.footprint.placed(ell.pose).symmetric_difference(true_ell).area < 0.1 * true_ell.area
    for index, each in enumerate(found.objects):
        estimate = Tracker(Scene.parse(found.scene(index).to_yaml()), lens).update(depth)
        assert estimate.pose[:2] == pytest.approx(each.prism.pose[:2], abs=0.001)


def with_surface(lens, depth, centre, radius_m, height_of):
    """`depth` with a round thing in it, whose height at a distance from its axis is `height_of`."""
    rays = lens.points(np.ones(depth.shape)) @ SCENE.camera.matrix[:3, :3].T
    eye, depth = np.array(SCENE.camera.position), depth.copy()
    near = np.linalg.norm(eye[:2] - rays[..., :2] * eye[2] / rays[..., 2:] - centre, axis=2) < radius_m + 0.1
    rays, hits = rays[near], np.full(near.sum(), np.inf)
    for level_m in np.arange(0, 0.1, 0.0005):
        reach = (level_m - eye[2]) / rays[:, 2]
        out_m = np.linalg.norm(eye[:2] + rays[:, :2] * reach[:, None] - centre, axis=1)
        hits = np.where((out_m < radius_m) & (level_m <= height_of(out_m)), reach, hits)
    depth[near] = np.minimum(depth[near], hits + np.random.default_rng(1).normal(0, 0.0015, len(hits)))
    return depth


def bowl(out_m):
    return 0.004 + 0.05 * (out_m / 0.08) ** 3


def test_a_bowl_a_mug_and_a_dome_are_each_listed_once(render, lens):
    depth = with_surface(lens, render(SCENE, POSE, endless=False), (-0.2, 0.0), 0.08, bowl)
    depth = with_surface(lens, depth, (0.2, 0.1), 0.04, lambda out_m: np.where(out_m > 0.035, 0.08, 0.006))
    depth = with_surface(lens, depth, (0.25, -0.15), 0.06, lambda out_m: 0.04 * (1 - (out_m / 0.06) ** 2))
    found = detect(lens.points(depth).reshape(-1, 3)).objects
    assert [each.flat_top for each in found] == [True, False, False, False]
    places = [each.prism.pose[:2] for each in found]
    np.testing.assert_allclose(places, [POSE[:2], (-0.2, 0.0), (0.2, 0.1), (0.25, -0.15)], atol=0.015)


def test_a_thing_with_a_waist_is_listed_once(render, lens):
    depth = render(SCENE, POSE, endless=False)
    for x, radius_m in [(-0.27, 0.05), *((x, 0.018) for x in np.arange(-0.23, -0.16, 0.005)), (-0.13, 0.05)]:
        depth = with_surface(
            lens, depth, (x, 0.0), radius_m, lambda out_m, r=radius_m: 0.05 - 0.025 * (out_m / r) ** 2
        )
    found = detect(lens.points(depth).reshape(-1, 3)).objects
    assert [each.flat_top for each in found] == [True, False]
    assert found[1].prism.box[0] == pytest.approx(0.24, abs=0.02)


def test_a_box_in_clutter_is_listed_and_tracked(render, lens):
    clutter = [
        Obstacle(disc=0.03, height=0.12, pose=(0.094, 0.02, 0.0)),
        Obstacle(box=(0.1, 0.04), height=0.03, pose=(0.0, -0.074, 0.0)),
    ]
    depth = with_surface(lens, render(SCENE, (0, 0, 0), clutter, endless=False), (-0.145, 0.0), 0.08, bowl)
    frame = Frame(lens.points(depth).reshape(-1, 3), lens, depth)
    found = detect(frame.points)
    assert len(found.objects) == 4
    assert found.objects[0].prism.box == pytest.approx((0.12, 0.10), abs=0.002)
    assert not found.tracking_problems([0], frame)


def test_a_small_rippled_desk_is_not_taken_for_a_bumped_camera(render, lens):
    desk, pose = (
        SCENE.replace(table={"size": (0.45, 0.16)}, object={"box": (0.07, 0.05), "height": 0.04}),
        (0.12, 0, 0),
    )
    depth = with_surface(lens, render(desk, pose, endless=False), (-0.06, 0.0), 0.075, bowl)
    depth += 0.0015 * np.sin(np.arange(480) / 15)[:, None]
    depth[depth > 1.3] = 0  # The floor is out of range.
    frame = Frame(lens.points(depth)[depth > 0], lens, depth)
    found = detect(frame.points)
    assert not found.tracking_problems(found.best_tracked(frame), frame)


def test_another_desk_at_almost_the_same_level_does_not_tilt_the_table():
    rng = np.random.default_rng(0)
    near = rng.uniform((-0.15, -0.1, 0.799), (0.15, 0.1, 0.801), (20_000, 3))
    far = rng.uniform((0.5, -0.1, 0.803), (0.7, 0.1, 0.805), (8000, 3))
    table_from_camera, size_m, _ = find_table(np.vstack([near, far]))
    assert np.hypot(*table_from_camera[2, :2]) < 0.001
    assert sorted(size_m) == pytest.approx((0.2, 0.3), abs=0.01)


def test_any_ragged_patch_gets_a_valid_outline():
    rng = np.random.default_rng(0)
    for _ in range(15):
        centres = np.cumsum(rng.normal(0, 0.012, (8, 2)), axis=0)
        top = (centres[:, None] + rng.normal(0, 0.004, (8, 60, 2))).reshape(-1, 2)
        assert measure(top, top[::3] + rng.normal(0, 0.004, (160, 2)), 0.03).footprint.shape.is_valid


def test_an_empty_table_has_no_objects_and_no_scene(render, lens):
    found = detect(lens.points(render(SCENE, None, endless=False)).reshape(-1, 3))
    assert found.objects == []
    with pytest.raises(InputError, match="flat top"):
        found.scene()


def test_a_far_plane_that_fills_most_of_the_image_is_no_wrong_unit(tmp_path, render, lens):
    scene = SCENE.replace(table={"size": (0.5, 0.4)})
    depth = render(scene, POSE, noise_m=0, scale=0.5, endless=False)
    np.save(tmp_path / "a.npy", np.where(depth > 1.2, 100.0, depth))
    (box,) = detect(read_frame(tmp_path / "a.npy", lens.strided(2)).points).objects
    assert box.prism.height == pytest.approx(0.07, abs=0.001)


def test_refuses_a_cloud_with_no_table():
    with pytest.raises(InputError, match="no table"):
        detect(np.random.default_rng(0).uniform(0.5, 1.5, (20_000, 3)))


def write_cloud(path, points, text=False):
    open3d = pytest.importorskip("open3d", exc_type=ImportError)
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    open3d.io.write_point_cloud(str(path), cloud, write_ascii=text)


def test_every_format_gives_the_same_points(tmp_path, render, lens):
    lens, depth_mm = lens.strided(4), np.rint(render(SCENE, POSE, scale=0.25) * 1000).astype(np.uint16)
    points = lens.points(depth_mm / 1000)
    Image.fromarray(depth_mm).save(tmp_path / "depth.PNG")
    for name, values in {"mm": depth_mm.astype(">u2"), "m": depth_mm / 1000, "grid": points}.items():
        np.save(tmp_path / name, values)
    for name in ("binary.pcd", "text.pcd", "binary.ply", "text.ply"):
        write_cloud(tmp_path / name, points.reshape(-1, 3), text=name.startswith("text"))
    for suffix in ("pcd", "ply"):
        for name, ending in {"cr": b"\r", "crlf": b"\r\n"}.items():
            text = (tmp_path / f"text.{suffix}").read_bytes()
            (tmp_path / f"{name}.{suffix}").write_bytes(text.replace(b"\n", ending))
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read_frame(path, lens).points, points.reshape(-1, 3), atol=1e-5)


@pytest.mark.parametrize("name", ["a.png", "a.npy", "a.pcd", "a.ply", "text.pcd", "text.ply"])
@pytest.mark.parametrize("share", [0.0, 0.6])
def test_refuses_a_file_that_is_cut_short(tmp_path, name, share):
    path, values = tmp_path / name, np.random.default_rng(0).uniform(0.5, 1.5, (3000, 3))
    if name == "a.png":
        Image.fromarray((values.reshape(90, 100) * 1000).astype(np.uint16)).save(path)
    elif name == "a.npy":
        np.save(path, values)
    else:
        write_cloud(path, values, text=name.startswith("text"))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=name):
        read_frame(path)


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        (np.full((48, 64), 900.0), "--unit"),
        (np.linspace(5.0, 12.0, 120 * 160).reshape(120, 160), "--unit"),
        (np.zeros((48, 64)), "0 points"),
        (np.ones(5000), r"\(H, W\) depth"),
        (np.full((48, 64), "x"), "numbers"),
    ],
)
def test_refuses_an_array_that_is_not_depth(tmp_path, values, advice):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(InputError, match=advice):
        read_frame(tmp_path / "a.npy")


def test_refuses_a_colour_picture_and_an_oversized_cloud(tmp_path):
    Image.new("RGB", (64, 48)).save(tmp_path / "a.png")
    (tmp_path / "a.ply").write_text("ply\nformat ascii 1.0\nelement vertex 9000000000\n")
    with pytest.raises(InputError, match="16-bit"):
        read_frame(tmp_path / "a.png")
    with pytest.raises(InputError, match="limit"):
        read_frame(tmp_path / "a.ply")
