import numpy as np
import pytest

from push_core import Footprint, InputError, Scene
from push_core.dataset import Dataset, Manifest
from push_core.episodes import Episode
from push_core.tables import read_path, read_push_table

SCENE = "table: {size: [1.0, 0.6]}\nobject: {box: [0.12, 0.10], height: 0.07}\npusher: {radius: 0.0125}\n"
TABLE = (
    "episode,x,y,yaw,start_x,start_y,end_x,end_y,next_x,next_y,next_yaw\n"
    "a,0,0,0,-0.08,0,-0.05,0,0.0225,0,0.01\n"
    "b,0.1,0,1.5,0.1,-0.09,0.1,-0.06,0.1,0.012,1.5\n"
)


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_bytes(text.encode())
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    "text",
    [
        SCENE.replace("0.07", "7e-2").replace("1.0", "1"),
        "\ufeff" + SCENE.replace("\n", "\r\n"),
        "version: 1\n" + SCENE + "obstacles:\n",
    ],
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
        ("version: 2\n" + SCENE, "reads version 1, not 2"),
        ("table: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("", "should hold keys and values"),
    ],
)
def test_a_bad_scene_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        Scene.load(saved(text))


def test_a_scene_survives_being_written():
    scene = Scene.example().replace(obstacles=[{"disc": 0.02, "height": 0.1, "pose": (0.1, 0.1, 0)}])
    assert Scene.parse(scene.to_yaml()) == scene


def test_the_tip_goes_low_on_a_narrow_object_and_meets_a_flat_one_with_less_radius():
    assert Scene.example().tip_height_m == 0.025
    assert Scene.example().replace(object={"box": (0.2, 0.06), "height": 0.2}).tip_height_m == pytest.approx(
        0.015
    )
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
    ],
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
    ],
)
def test_a_bad_push_table_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_push_table(saved(text), Scene.example())


@pytest.mark.parametrize(
    "text", ["x,y\n0,0.5\n0.1,0\n", "0,0.5\n0.1,0\n", "0;0,5\n0,1;0\n", "Y (m),X (m),yaw\n0.5,0,\n0,0.1,\n"]
)
def test_a_path_with_or_without_a_header(saved, text):
    assert read_path(saved(text)).tolist() == [[0, 0.5], [0.1, 0]]


def test_a_path_does_not_lose_orientations_under_another_name(saved):
    with pytest.raises(InputError, match="name the column theta yaw"):
        read_path(saved("x,y,theta\n0,0,1\n"))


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
