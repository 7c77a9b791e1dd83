"""Pieces of URDF, from which tests put robots together."""

CYLINDER = '<origin rpy="1.5707963 0 0"/><geometry><cylinder radius="{}" length="0.03"/></geometry>'


def link(name, mass, shape="", inertia=1e-3):
    tensor = f'ixx="{inertia * 0.7}" iyy="{inertia}" izz="{inertia * 0.8}" ixy="0" ixz="0" iyz="0"'
    inertial = f'<inertial><mass value="{mass}"/><inertia {tensor}/></inertial>'
    return (
        f'<link name="{name}">{inertial if mass else ""}{shape and f"<collision>{shape}</collision>"}</link>'
    )


def joint(child, xyz, kind="continuous", axis="0 1 0", parent="base", rpy="0 0 0"):
    return (
        f'<joint name="{child}_joint" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/></joint>'
    )


BASE = link("base", 8, '<geometry><box size="0.5 0.3 0.1"/></geometry>', 0.15)
DRIVE = "".join(
    link(name, 0.4, CYLINDER.format(0.1), 0.002) + joint(name, f"-0.1 {y} 0", axis=f"0 {way} 0")
    for name, y, way in (("left", 0.2, 1), ("right", -0.2, -1))
)
# As ROS models often are: the joint's frame is turned, and the wheel spins about its own z.
TURNED = "".join(
    link(name, 0.4, '<geometry><cylinder radius="0.1" length="0.03"/></geometry>', 0.0025)
    + joint(name, f"-0.1 {y} 0", axis="0 0 1", rpy="-1.5707963 0 0")
    for name, y in (("left", 0.2), ("right", -0.2))
)


def ball(name, x):
    return link(name, 0.1, '<geometry><sphere radius="0.03"/></geometry>', 4e-5) + joint(
        name, f"{x} 0 -0.07", "fixed"
    )


SWIVEL = (
    link("fork", 0.05, inertia=1e-5)
    + joint("fork", "0.22 0 -0.03", axis="0 0 1")
    + link("roller", 0.05, CYLINDER.format(0.04), 4e-5)
    + joint("roller", "-0.02 0 -0.03", parent="fork")
)


CART = BASE + DRIVE + ball("nose", 0.2)  # 8.9 kg, with its bumper 0.25 m ahead of its origin


def mesh(address, scale="1 1 1"):
    return f'<geometry><mesh filename="{address}" scale="{scale}"/></geometry>'


def fixed(name, mass, shape="", xyz="0 0 0"):
    return link(name, mass, shape) + joint(name, xyz, "fixed")
