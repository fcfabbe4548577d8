import pickle
import zipfile

import numpy as np
import pytest

from push_core import Footprint, InputError, Scene
from push_core.data.dataset import Dataset, Manifest
from push_core.data.episodes import Episode
from push_core.data.tables import read_path, read_push_table

SCENE = "table: {size: [1.0, 0.6]}\nobject: {box: [0.12, 0.10], height: 0.07}\npusher: {radius: 0.0125}\n"
TABLE = (
    "episode,x,y,yaw,start_x,start_y,end_x,end_y,next_x,next_y,next_yaw\n"
    "a,0,0,0,-0.08,0,-0.05,0,0.0225,0,0.01\n"
    "b,0.1,0,1.5,0.1,-0.09,0.1,-0.06,0.1,0.012,1.5\n"
)
CAMERA = "camera: {position: [0, -0.5, 0.8], orientation: [-0.961, 0, 0, 0.276]}\n"
ROBOT = "robot: {base: {position: [0, 0.5, 0], orientation: [0, 0, 0, 1]}}\n"
POST = "{disc: 0.02, height: 0.1, pose: [0.2, 0, 0]}"
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))


def brief(value):
    return repr(value)[-40:]


def pushes(row):
    return TABLE.splitlines()[0] + f"\na,{row}" * 3


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    "text",
    [
        SCENE.replace("0.07", "7e-2").replace("1.0", "1"),
        "\ufeff" + SCENE.replace("\n", "\r\n"),
        "version: 1\n" + SCENE + "obstacles:\n",
        SCENE.encode("utf-16"),
        SCENE.replace("\n", "\t\n").replace(", 0.", ",\u00a00."),
        SCENE.replace("0.07", "0.07 m").replace("0.12", "\u201c0.12\u201d"),
        SCENE.replace("{radius: 0.0125}", "\n  radius: 0,0125"),
    ],
    ids=brief,
)
def test_a_scene_as_people_type_it(saved, text):
    assert Scene.load(saved(text)) == Scene.parse(SCENE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SCENE.replace("height", "hieght"), "object.hieght: unknown key; did you mean height"),
        (SCENE + "max_push: 0.05\n", "max_push: unknown key; it belongs in another section"),
        (SCENE + "pusher: {radius: 0.01}\n", "line 4: pusher is given twice"),
        (SCENE.replace("0.12,", "120,"), r"object.box\[0\].*use metres, not millimetres"),
        (SCENE + "obstacles: [{disc: 0.02, height: 0.1, pose: [0, 0, 90]}]", "use radians, not degrees"),
        (SCENE.replace("box: [0.12, 0.10]", "polygon: [[0,0],[.1,.1],[.1,0],[0,.1]]"), "crosses itself"),
        (SCENE.replace("height", "disc: 0.1, height"), "exactly one of box, disc and polygon"),
        (SCENE.replace("0.07", ".nan"), "finite"),
        (SCENE.replace("0.0125", "0.0125, height: 0.01"), "scrapes the table"),
        ("version: 2\n" + SCENE, "reads up to version 1, not 2"),
        ("table: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("", "should hold keys and values"),
        ("version: 2\nlights: 3", r"\A[^\n]*not 2; upgrade planar-push\Z"),
        (
            SCENE.replace("height: ", "height:\u00a0"),
            "object.height:\u00a00.07: unknown key; did you mean height",
        ),
        (SCENE + "robot:\n\tmodel: fr3", "line 5: found character that cannot start any token"),
        (SCENE + ROBOT.replace("{base", "{model: \u201cfr3\u201d, base"), "robot.model: "),
        (SCENE.replace("height: ", "height:"), "object.height:0.07: unknown key"),
        (SCENE.replace("0.0125", "0,0125"), "pusher.radius: .* greater than 0"),
        (SCENE.replace("1.0, 0.6", "0,9, 0,6"), "table.size: expected 2 numbers.* decimals with a point"),
        (SCENE.replace("0.07", "7cm"), "object.height: it is '7cm'; use metres, and write 0.07"),
        (SCENE + f"obstacles: [{POST.replace('0]', '90°]')}]", r"pose\[2\]: .* write 1.5708"),
        (SCENE + f"obstacles: {POST}", "obstacles should be a list"),
        (SCENE + CAMERA.replace("-0.961, 0, 0, 0.276", "3.14, 0, 0"), r"4 numbers, as \[x, y, z, w\]"),
        (SCENE + ROBOT.replace("{base", "{stick: {mass: 50}, base"), "use kilograms, not grams"),
        (SCENE.replace("0.6]}", "0.6}"), "line 1: .*expected ',' or ']'"),
        (f"# 90°\n{SCENE}".encode("cp1252"), "save it as UTF-8"),
        (SCENE + "made: 2025-13-01", "not the date or number"),
        (
            SCENE.replace("0.12, 0.10", "1.2, 1.0"),
            "object: 1.2 x 1 m does not fit on a table of 1 x 0.6",
        ),
        (SCENE + "obstacles: [{box: [5, 5], height: 1, pose: [0, 1, 0]}]", "covers the whole table"),
        (SCENE + CAMERA.replace("0.8", "-0.8"), "camera.position: .* not above the table"),
        (SCENE + CAMERA.replace("-0.961, 0, 0, 0.276", "0, 0, 0, 1"), "camera.orientation: .* x y z w"),
        (SCENE + ROBOT.replace("0.5", "4.8"), "robot.base.position: 4.5 m from the table"),
        (SCENE + ROBOT.replace("0, 0, 0, 1", "1, 0, 0, 0"), "tipped over by 180°; the order is x y z w"),
        (SCENE + f"obstacles: [&post {POST}{', *post' * 500}]", "501 items are over the limit of 500"),
        (SCENE.replace("box: [0.12, 0.10]", f"polygon: {[[0, 0]] * 300}"), "300 vertices are over the limit"),
        (MERGES, "over the limit of 500,000 values"),
        ("table: &loop [*loop]", "over the limit of 500,000 values"),
        ("table: " + "[" * 100, "nested deeper"),
    ],
    ids=brief,
)
def test_a_bad_scene_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        Scene.load(file := saved(text))
    assert str(refusal.value).startswith(str(file))


def test_obstacles_may_share_their_keys_by_an_alias(saved):
    text = SCENE + f"obstacles: [&post {POST}, {{<<: *post, pose: [\u22120.2, 0, 0]}}]"
    assert [(each.disc, each.pose[0]) for each in Scene.load(saved(text)).obstacles] == [
        (0.02, 0.2),
        (0.02, -0.2),
    ]


def test_a_scene_survives_being_written():
    scene = Scene.example().replace(obstacles=[{"disc": 0.02, "height": 0.1, "pose": (0.1, 0.1, 0)}])
    assert Scene.parse(scene.to_yaml()) == scene


def test_the_tip_goes_low_on_a_narrow_object_and_meets_a_flat_one_with_less_radius():
    assert Scene.example().tip_height_m == 0.025
    for height_m, tip_height_m in [(0.05, 0.015), (0.2, 0.0135)]:  # The tall one gets the lowest there is.
        narrow = Scene.example().replace(object={"box": (0.2, 0.06), "height": height_m})
        assert narrow.tip_height_m == pytest.approx(tip_height_m)
    assert Scene.example().replace(object={"disc": 0.05, "height": 0.01}).contact_radius_m == pytest.approx(
        0.012
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n\r\n"),
        "Pushes of 3 May\n\n" + TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace("start_x", "Start X").replace("yaw", "YAW"),
        "\n".join(",".join(line.split(",")[::-1]) for line in TABLE.splitlines()),
        "sep=;\n" + TABLE.replace(",", ";").replace("-", "\N{MINUS SIGN}"),
        TABLE.replace(",", "\t").replace("\n", "\t\t\n").replace("0.0225", "0,0225\u00a0m"),
        TABLE.replace("next_x", "\u201cnext x/m\u201d").replace("0.0225", '"0,0225"'),
        TABLE.replace("a,", "#run 1,").replace("b,", "#run 2,"),
        TABLE + "# The object was lost here\nb,0,0,0,-0.08,0,-0.05,0,,,\n",
    ],
    ids=brief,
)
def test_a_push_table_as_spreadsheets_save_it(saved, text):
    first, second = read_push_table(saved(text), Scene.example())
    assert first.rows.tolist() == [[0, 0, 0, -0.08, 0, -0.05, 0, 0.0225, 0, 0.01]]
    assert second.travels_m == pytest.approx([0.012], abs=0.001)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace(",next_yaw", ""), "the header lacks next_yaw"),
        (TABLE.replace("-0.08", "-80"), "line 2: start_x is -80; use metres"),
        (TABLE.replace("1.5", "86"), "line 3: yaw is 86; use radians"),
        (TABLE.replace("0.0225", ""), "line 2: next_x is '', which is not a number"),
        (TABLE.replace("0.0225", "0,0225"), "line 2: 12 cells where 11 are expected"),
        (TABLE.splitlines()[0], "no rows"),
        (TABLE.encode("utf-16"), "save it as CSV UTF-8"),
        (TABLE.replace("0.0225", "22.5 mm"), "line 2: next_x is '22.5 mm'; use metres, and write 0.0225"),
        (TABLE.replace("next_x", "next x (mm)"), "the column next_x is in mm; convert it to metres"),
        (
            TABLE.replace("yaw\n", "yaw,note\n").replace("0.01\n", '0.01,"slid\n'),
            "line 2: a quote is never closed",
        ),
        (pushes("0,0,0,-4,0,-2,0,1.5,0,0"), "3 of 3 pushes .* not centimetres"),
        (pushes("0,0,0,-0.08,0,-0.05,0,0.02,0,2.5"), "3 of 3 pushes .* not degrees"),
        (pushes("0,0,0,-0.04,0,-0.02,0,0.01,0,0"), "start inside the object; give the --scene"),
    ],
    ids=brief,
)
def test_a_bad_push_table_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_push_table(saved(text), Scene.example())


@pytest.mark.parametrize(
    "text",
    [
        *("x,y\n0,0.5\n0.1,0\n", "0,0.5\n0.1,0\n", "0;0,5\n0,1;0\n", "Y (m),X (m),yaw\n0.5,0,\n0,0.1,\n"),
        *(
            "# y x\n5e-1 0\n0 1e-1\n",
            "0 0.5\n0.1 0\n",
            "# A line\n0,0.5,,\n0.1,0,,\n",
            "sep=;\n0;0,5\n0,1;0\n",
        ),
        'x,y,note\n0,0.5,"start;"\n0.1,0,end\n',
        "t,x,y,z\n0,0,0.5,0\n1,0.1,0,0\n",
    ],
)
def test_a_path_with_or_without_a_header(saved, text):
    assert read_path(saved(text)).tolist() == [[0, 0.5], [0.1, 0]]


@pytest.mark.parametrize(
    ("name", "message"),
    [("theta", "name the column theta yaw"), ("Yaw°", "convert it to radians"), ("yw", "did you mean yaw")],
)
def test_a_path_does_not_lose_orientations_under_another_name(saved, name, message):
    with pytest.raises(InputError, match=message):
        read_path(saved(f"x,y,{name}\n0,0,1\n"))


def test_too_many_rows_are_refused_before_any_is_read_and_blank_ones_do_not_count(saved):
    assert len(read_path(saved("0,0\n" * 5 + ",\n" * 200), max_rows=5)) == 5
    with pytest.raises(InputError, match="over the limit of 5 rows"):
        read_path(saved("never read\n" + "0,0\n" * 200), max_rows=5)


def test_a_data_set_resumes_and_refuses_other_settings(tmp_path):
    manifest = Manifest(recipe="wide", seed=1, pushes=2)
    dataset = Dataset.begin(tmp_path, manifest)
    episode = Episode(Footprint.disc(0.05), 0.01, np.arange(20.0).reshape(2, 10))
    dataset.write(range(20), [episode] * 20)
    dataset.write(range(20, 25), [episode] * 5)
    assert dataset.missing(25) == []
    assert Dataset.begin(tmp_path, manifest).missing(45) == [range(20, 40), range(40, 45)]
    last = Dataset(tmp_path).episodes()[-1]
    assert (last.footprint, last.rows.tolist()) == (episode.footprint, episode.rows.tolist())
    with pytest.raises(InputError, match="holds other data"):
        Dataset.begin(tmp_path, Manifest(recipe="wide", seed=2, pushes=2))


class Trap:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def padded(shard):
    with zipfile.ZipFile(shard, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("more", bytes(50_000_000), compresslevel=1)


def with_rows(rows):
    return lambda shard: np.savez(shard, objects=np.load(shard)["objects"], rows=rows(shard.with_name("ran")))


@pytest.mark.parametrize(
    "spoil",
    [
        with_rows(lambda mark: np.array([Trap(mark)])),
        lambda shard: shard.write_bytes(pickle.dumps(Trap(shard.with_name("ran")))),
        with_rows(lambda _: np.zeros((1, 2, 9))),
        with_rows(lambda _: np.full((1, 2, 10), np.nan)),
        lambda shard: shard.write_bytes(shard.read_bytes()[:300]),
        padded,
    ],
)
def test_a_shard_that_is_not_plain_rows_is_refused_and_runs_nothing(tmp_path, spoil):
    dataset = Dataset.begin(tmp_path, Manifest(recipe="wide", seed=1, pushes=2))
    dataset.write(range(1), [Episode(Footprint.disc(0.05), 0.01, np.zeros((2, 10)))])
    spoil(tmp_path / "episodes-0000000.npz")
    with pytest.raises(InputError, match=r"episodes-0000000\.npz is damaged"):
        dataset.episodes()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        "# square, 10 cm\n0,0.5\n# turn here, slowly\n0.1,0\n",
        "# my path\n0 0.5\n# turn here\n0.1 0\n",
        "# x (m) y (m)\n0 0.5\n0.1 0\n",
        "# x y\n0,0.5\n0.1,0\n",
        "# y x\n0.5 0\n0 0.1\n",
    ],
)
def test_comments_may_hold_anything(saved, text):
    assert read_path(saved(text)).tolist() == [[0, 0.5], [0.1, 0]]


@pytest.mark.parametrize(
    "text",
    ["# y x\n0,0\n", "# x y z\n0,0,0.02\n", "# x (mm) y (mm)\n1,2\n", "x,y,ywa\n0,0,1\n", "x,y,θ\n0,0,1\n"],
)
def test_columns_that_would_be_taken_for_others_are_refused(saved, text):
    with pytest.raises(InputError, match=r"another delimiter|yaw|is in mm"):
        read_path(saved(text))


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#NAME?"])
def test_a_waypoint_that_a_spreadsheet_could_not_compute_is_no_comment(saved, error):
    with pytest.raises(InputError, match=r"line 3: x is '#"):
        read_path(saved(f"x,y\n0,0\n{error},#REF!\n0.1,0\n"))


def test_a_row_of_totals_is_no_push(saved):
    totals = "Total," + TABLE.splitlines()[1].partition(",")[2]
    assert len(read_push_table(saved(f"{TABLE}{totals}\n"), Scene.example())) == 2
    for after in (totals, TABLE.splitlines()[1]):
        with pytest.raises(InputError, match="'Total' above may be an episode or a sum"):
            read_push_table(saved(f"{TABLE}{totals}\n{after}\n"), Scene.example())


def test_numbers_may_be_typed_in_full_width(saved):
    assert read_path(saved("x,y\n\uff0d\uff10\uff0e\uff15,0\n")).tolist() == [[-0.5, 0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SCENE + "camera:\n\terror: 0\n", "line 5 is indented with a tab"),
        (SCENE.replace("object: ", "object:\xa0"), "line 2 has a no-break space"),
        (f"```yaml\n{SCENE}```\n", "line 1 is a Markdown fence"),
    ],
)
def test_what_pasting_leaves_in_yaml_is_named(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        Scene.load(saved(text))
