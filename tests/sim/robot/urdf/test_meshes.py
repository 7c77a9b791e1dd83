import math

import numpy as np
import pytest
import trimesh
from urdf_parts import BASE, CART, CYLINDER, DRIVE, ball, fixed, mesh

from brakelab.sim.robot.urdf.urdf_robot import read_urdf
from brakelab.sim.view.camera import Camera
from brakelab.sim.view.postures import Posture
from brakelab.worlds import WorldError, typical
from brakelab.worlds.stage import Stage

BAR = trimesh.creation.box(bounds=[(0, 0, 0), (0.4, 0.1, 0.3)])
# In millimetres: one triangle, placed twice. The second reaches as far as BAR. Its material does not exist.
COLLADA = """<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit name="millimeter" meter="0.001"/><up_axis>Z_UP</up_axis></asset>
<library_geometries><geometry id="g"><mesh>
  <source id="p"><float_array id="a" count="9">0 0 0 300 0 0 0 100 300</float_array>
    <technique_common><accessor source="#a" count="3" stride="3">
      <param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
    </accessor></technique_common></source>
  <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
  <triangles count="1" material="m"><input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2</p></triangles>
</mesh></geometry></library_geometries>
<library_nodes><node id="part"><instance_geometry url="#g"><bind_material><technique_common>
  <instance_material symbol="m" target="#gone"/></technique_common></bind_material></instance_geometry></node>
</library_nodes>
<library_visual_scenes><visual_scene id="s">
  <node id="near"><instance_geometry url="#g"/></node>
  <node id="far"><translate>100 0 0</translate><instance_node url="#part"/></node>
</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


def front_and_top(world):
    urdf = read_urdf(world.robot)
    return urdf.body.front - urdf.offset[0], urdf.body.height - urdf.offset[2]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("binary.STL", BAR.export(file_type="stl")),
        ("text.stl", BAR.export(file_type="stl_ascii").encode()),
        ("bar.obj", BAR.export(file_type="obj").encode()),
        ("z.dae", COLLADA.encode()),
        ("y.dae", COLLADA.replace("Z_UP", "Y_UP").encode()),  # RViz and PyBullet do not turn it either
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_collision_mesh_is_measured_exactly(robot, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    world = robot(CART + fixed("bar", 0, mesh(name, "2 1 0.5"), "0.1 0 0"))
    assert front_and_top(world) == pytest.approx((0.9, 0.15), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.stl", b"solid text\nendsolid text\n"),
        ("cut.stl", BAR.export(file_type="stl")[:-60]),
        ("half.dae", COLLADA.replace('url="#g"><bind', 'url="#lost"><bind').encode()),
        ("bar.xyzzy", b"?"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_collision_mesh_that_does_not_load_whole_is_not_dropped(robot, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(WorldError, match=f"{name}' that cannot be read"):
        read_urdf(robot(CART + fixed("bar", 0, mesh(name))).robot)


@pytest.mark.parametrize("turned", [0, math.pi / 16], ids=["on a corner", "on a flat"])
def test_a_mesh_wheel_has_its_true_radius(robot, tmp_path, turned):
    trimesh.creation.cylinder(0.1, 0.03, sections=16).export(tmp_path / "wheel.stl")
    shape = f'<origin rpy="{math.pi / 2} {turned} 0"/>{mesh("wheel.stl")}'
    world = robot(BASE + DRIVE.replace(CYLINDER.format(0.1), shape) + ball("nose", 0.2))
    assert read_urdf(world.robot).body.axles[0].radius == pytest.approx(0.1, abs=1e-6)


def test_a_mesh_is_found_in_its_package_whatever_the_folder_is_called(robot, package):
    BAR.export(package("clone/bar-main", "bar_description") / "bar.stl")
    package("clone/robot", "robot")
    world = robot(
        CART + fixed("bar", 0, mesh("package://bar_description/bar.stl")), "clone/robot/urdf/r.urdf"
    )
    assert front_and_top(world) == pytest.approx((0.4, 0.3))


@pytest.mark.parametrize("name", ["good.stl", "broken.dae", "gone.stl", "package://gone/hull.stl"])
def test_the_chassis_is_seen_whatever_became_of_its_visual_mesh(robot, tmp_path, name):
    trimesh.creation.box((0.5, 0.3, 0.1)).export(tmp_path / "good.stl")
    (tmp_path / "broken.dae").write_text("<COLLADA")
    visual = f'<visual>{mesh(name)}<material name="green"/></visual></link>'
    world = robot(
        '<material name="green"><color rgba="0 1 0 1"/></material>' + CART.replace("</link>", visual, 1)
    )
    with Camera(world) as camera:
        red, green, _ = camera.shoot(Stage(typical(world), 1.0, 0.0), Posture(), 160, 90).astype(int).T
    assert 50 < np.sum(green - red > 100) < 500
