import pickle
import tomllib

import numpy as np
import pytest
import shapely
from PIL import Image

from brakelab.worlds import World, WorldError, draws, load_world, to_toml, typical, world_from_dict

ROUTE = {"scene.route": [[0, 0], [6, 0]]}
YAML = "image: office.pgm\nresolution: 5e-1\norigin: [-1, -1, 0]\nnegate: 0\noccupied_thresh: 0.65\n"


def office(folder, yaml=YAML, pixels=None, image="office.pgm", route="[[0, 0], [3, 0]]"):
    """A world on a map 5 m by 2 m, with a wall along its top and an unknown cell on the route."""
    if pixels is None:
        pixels = np.full((4, 10), 254, np.uint8)
        pixels[0, 2:], pixels[2, 4] = 0, 205
    Image.fromarray(pixels).save(folder / image)
    (folder / "office.yaml").write_text(yaml.replace("office.pgm", image))
    (folder / "w.toml").write_text(f'[scene]\nroute = {route}\nmap = "office.yaml"\n')
    return folder / "w.toml"


def corners(world):
    return set(world.scene.wall_ends().round(9).ravel().tolist())


def test_a_map_lies_where_map_server_puts_it(tmp_path):
    assert corners(load_world(office(tmp_path))) == {0.5j, 1j, 4 + 0.5j, 4 + 1j}
    turned = office(tmp_path, YAML.replace("-1, 0]", f"-1, {np.pi / 2}]"))
    assert corners(load_world(turned)) == {-2.5, -3, -2.5 + 4j, -3 + 4j}


@pytest.mark.parametrize(
    ("extra", "free", "wall", "kind"),
    [
        ("negate: true", 0, 255, np.uint8),
        ("mode: raw", 255, 100, np.uint8),
        ("mode: Trinary", 60_000, 300, np.uint16),
        ("", (255, 0, 255), (200, 0, 0), np.uint8),
        ("", (0, 0, 0, 254), (0, 0, 0, 255), np.uint8),
        ("", (0, 255, 0), (255, 0, 60), np.uint8),  # the mean of each would say the opposite
        ("mode: scale", (0, 0, 0, 0), (0, 0, 0, 255), np.uint8),
    ],
)
def test_each_kind_of_image_gives_the_same_wall(tmp_path, extra, free, wall, kind):
    pixels = np.full((4, 10, *np.shape(free)), free, kind)
    pixels[0, 2:] = wall
    world = load_world(office(tmp_path, YAML.replace("negate: 0", extra), pixels, "office.png"))
    assert corners(world) == {0.5j, 1j, 4 + 0.5j, 4 + 1j}


@pytest.mark.parametrize(("threshold", "wall"), [("0.6", 102), ("1.0", 0)])
def test_a_cell_at_the_threshold_is_occupied(tmp_path, threshold, wall):
    pixels = np.full((4, 10), wall + 1, np.uint8)
    pixels[0, 2:] = wall
    world = load_world(office(tmp_path, YAML.replace("0.65", threshold), pixels))
    assert corners(world) == {0.5j, 1j, 4 + 0.5j, 4 + 1j}


def test_a_binary_image_whose_lines_end_in_crlf_is_refused(tmp_path):
    world, image = office(tmp_path), tmp_path / "office.pgm"
    image.write_bytes(image.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(WorldError, match="CR LF"):
        load_world(world)


@pytest.mark.parametrize("folder", ["/home/robot/maps/", "~/maps/", "C:\\maps\\"])
def test_a_map_copied_from_the_robot_finds_its_image_beside_it(tmp_path, folder):
    world = load_world(office(tmp_path, YAML.replace("image: ", "image: " + folder)))
    assert corners(world) == {0.5j, 1j, 4 + 0.5j, 4 + 1j}


def test_the_outline_of_any_map_is_the_edge_of_its_cells(tmp_path):
    cells = np.random.default_rng(0).random((12, 15)) < 0.4
    world = load_world(
        office(tmp_path, pixels=np.where(cells, 0, 254).astype(np.uint8), route="[[-5, 0], [-6, 0]]")
    )
    rows, columns = np.array(np.nonzero(cells[::-1])) * 0.5 - 1
    edge = shapely.union_all(shapely.box(columns, rows, columns + 0.5, rows + 0.5)).boundary
    assert shapely.multilinestrings(world.scene.wall_ends().view(float).reshape(-1, 2, 2)).equals(edge)


def test_a_world_carries_its_map(tmp_path):
    world = load_world(
        office(tmp_path), {"lidars.0.beams": 90, "scene.people": [{"x": 1, "y": {"normal": [0, 1]}}]}
    )
    (tmp_path / "office.pgm").unlink()
    printed = world_from_dict(tomllib.loads(to_toml(world)))
    for copy in (printed, pickle.loads(pickle.dumps(world)), load_world(world, ["floor.slope=0"])):
        assert copy.to_dict() == world.to_dict() and len(corners(copy)) == 4
    with pytest.raises(WorldError, match="damaged"):
        load_world(world, ["scene.map.size=[100, 4]"])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"yaml": "image: [a"}, "office.yaml.*not YAML"),
        ({"yaml": "- a"}, "no keys"),
        ({"yaml": YAML.replace("resolution", "scale")}, "no key 'resolution'"),
        ({"yaml": YAML.replace("5e-1", "fine")}, "'resolution' is 'fine'"),
        ({"yaml": YAML.replace("5e-1", "0")}, "resolution = 0"),
        ({"yaml": YAML.replace("office.pgm", "gone.pgm")}, "gone.pgm' is missing"),
        ({"yaml": YAML.replace("office.pgm", "w.toml")}, "w.toml' cannot be read"),
        ({"route": "[[0, 0], [1, 0], [1, 3]]"}, r"through a wall at \[1, 0.5\]"),
        ({"pixels": np.full((4, 10), 127, np.uint8)}, "no occupied cell"),
        ({"route": "[[1, 0.7], [2, 0.7]]"}, "inside a wall"),
        (
            {"pixels": np.random.default_rng(0).integers(0, 200, (2100, 2100), np.uint8)},
            "edges, over the limit",
        ),
    ],
)
def test_a_bad_map_is_explained(tmp_path, change, words):
    with pytest.raises(WorldError, match=words):
        load_world(office(tmp_path, **change))


@pytest.mark.parametrize("side", [8000, 12_000, 200_000])
def test_a_huge_map_is_refused_from_its_header(tmp_path, side):
    world = office(tmp_path)
    (tmp_path / "office.pgm").write_text(f"P5 {side} {side} 255 ")
    with pytest.raises(WorldError, match=r"limit of 50,000,000.*Crop"):
        load_world(world)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (
            {"scene.walls": [[[5, -1], [5, 1], [2, 1], [2, -1]]]},
            r"wall at \[2, 0\], between its points \[0.0, 0.0\]",
        ),
        ({"scene.route": [[1, 1], [1, 1]]}, "goes nowhere"),
        ({"scene.people.0.x": 1}, "scene.people.0.y is missing"),
        ({"scene.map": 3}, "YAML file"),
        ({"lidars": [{}, {}]}, "two sensors have the topic 'scan'"),
        ({"lidars.0.range": [5, 1]}, "nearest"),
        ({"lidars.0.beems": 5}, "lidars.0.beams"),
    ],
)
def test_a_bad_scene_is_explained(keys, words):
    with pytest.raises(WorldError, match=words):
        load_world(World(), ROUTE | keys)


def test_each_value_in_a_scene_has_its_own_draws():
    spread = {"uniform": [1, 2]}
    people = [{"x": spread, "y": 0}, {"x": spread, "y": 3, "start": spread}]
    keys = {"scene.obstacles": [{"x": 4, "y": spread}], "scene.people": people, "lidars.0.range_bias": spread}
    world = load_world("puddle", ROUTE | keys)
    drawn = draws.draw(world, 0, "evaluate", range(3))
    last = list(draws.conditions(world, drawn, 3))[2]
    value = {key: values[2] for key, values in drawn.items()}
    assert len(set(value.values())) == len(value)
    assert last.posts == ((4, value["scene.obstacles.0.y"], 0.15),)
    assert last.people[1] == (
        value["scene.people.1.x"],
        3,
        0.2,
        0,
        1.2,
        10,
        value["scene.people.1.start"],
        0,
        0,
    )
    assert last.lidar_biases == (value["lidars.0.range_bias"],)
    assert typical(world).patches == typical(load_world("puddle")).patches == ((0.5, 1, 0.185),)
