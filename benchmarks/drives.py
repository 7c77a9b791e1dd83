"""Gripping stops per CPU second on rollers and steered wheels, beside MuJoCo tuned to stay within 2 mm.

MuJoCo is given every advantage. It knows how long each stop takes, takes the longest step that is accurate,
has its steering built in at each stop's angle, and writes no file. Ours is the whole process.
"""

import statistics
import tempfile
import time
from pathlib import Path

import mujoco
import numpy as np
from timing import brakelab

from brakelab.common.geometry import Twist, as_points
from brakelab.sim import Simulator
from brakelab.worlds import load_world, typical

ROBOT = {
    "mass": 30,
    "wheel_mass": 1,
    "wheel_radius": 0.1,
    "wheelbase": 0.5,
    "track": 0.45,
    "com_height": 0.15,
}
TORQUES = {"mecanum": 1.0, "omni": 1.5, "ackermann": 2.0, "tricycle": 4.0}  # N·m: about 1.2 m/s² ahead
RATES, FINE_RATE, TOLERANCE = (60, 100, 150, 220, 300, 450, 700, 1000, 2000), 10_000, 0.002  # Hz, Hz and m
COMMANDS, STOPS = 40, 20_000


class Peer:
    """The same robot in MuJoCo. A roller is a second joint, and both are set back after every step."""

    def __init__(self, simulator: Simulator, torque: float) -> None:
        self.body = body = simulator.body
        self.corners, wheels = as_points(body.corners) + body.origin, ""
        for wheel in body.kinematics.wheels:
            brake = f'frictionloss="{torque}" solimpfriction=".9999 .9999 .001" solreffriction=".002 1"'
            roller = "" if wheel.roller is None else f"{np.cos(wheel.roller)} {np.sin(wheel.roller)} 0"
            wheels += f"""<body pos="{wheel.place.real} {wheel.place.imag} {wheel.radius - body.com_height}">
            <joint axis="0 1 0" armature="{wheel.inertia}" {brake * (wheel.kind == "driven")}/>
            {f'<joint axis="{roller}" armature="1e-5"/>' * bool(roller)}
            <inertial pos="0 0 0" mass="1e-6" diaginertia="1e-9 1e-9 1e-9"/>
            <geom size="{wheel.radius}"/></body>"""
        self.model = mujoco.MjModel.from_xml_string(
            f"""<mujoco><default><geom friction=".8" solimp=".99 .99 .001" solref=".002 1"/></default>
            <option cone="elliptic"/><worldbody><geom type="plane" size="20 20 .1"/>
            <body pos="0 0 {body.com_height - 1e-5}"><freejoint/>
            <inertial pos="0 0 0" mass="{body.mass}" diaginertia="{" ".join(map(str, body.inertia))}"/>
            {wheels}</body></worldbody></mujoco>"""
        )
        self.data = mujoco.MjData(self.model)

    def start_of(self, command: Twist) -> tuple[np.ndarray, np.ndarray]:
        """Return the wheels' quaternions and all the speeds, in a steady motion."""
        drive, middle = self.body.kinematics, command.at(-self.body.origin)
        headings = np.array(drive.headings(drive.angle(command) if self.body.steers else 0.0))
        speeds = [*middle[:2], 0, 0, 0, middle.turn]
        for wheel, heading in zip(drive.wheels, headings, strict=True):
            hub = middle.at(wheel.place).velocity * np.exp(-1j * heading)
            roller = -hub.imag / np.cos(wheel.roller or 0)
            spins = [hub.real - roller * np.sin(wheel.roller or 0), roller][: 1 + (wheel.roller is not None)]
            speeds += [each / wheel.radius for each in spins]
        return np.c_[np.cos(headings / 2), 0 * headings, 0 * headings, np.sin(headings / 2)], np.array(speeds)

    def stop(self, start: tuple[np.ndarray, np.ndarray], rate: float, seconds: float) -> np.ndarray:
        """Return where the corners end, with the half step that Euler's rule loses."""
        model, data, steps = self.model, self.data, int(1.05 * seconds * rate) + 3
        mujoco.mj_resetData(model, data)
        model.opt.timestep, model.body_quat[2:], data.qvel[:] = 1 / rate, *start
        joints = data.qpos[7:]
        for _ in range(steps if self.body.holonomic else 1):
            mujoco.mj_step(model, data, 1 if self.body.holonomic else steps)
            joints.fill(0)
        heading, half = 2 * np.arctan2(data.qpos[6], data.qpos[3]), start[1] / rate / 2
        return complex(*data.qpos[:2] + half[:2]) + self.corners * np.exp(1j * (heading + half[5]))


def compare(drive: str, folder: str) -> None:
    """Print both rates for one drive."""
    settings = {f"robot.{key}": value for key, value in ROBOT.items()}
    settings |= {"robot.drive": drive, "brake.torque": TORQUES[drive]}
    Path(folder, "plain.toml").touch()
    simulator = Simulator(load_world(Path(folder, "plain.toml"), settings))
    ahead, aside, turn = np.random.default_rng(0).uniform([0.2, -0.7, -1], [1.5, 0.7, 1], (COMMANDS, 3)).T
    axes = np.round([ahead, aside * simulator.body.holonomic, turn * np.minimum(ahead, 1)], 3)
    commands, peer = [*map(Twist, *axes.tolist())], Peer(simulator, TORQUES[drive])
    work = [
        (peer.start_of(each), simulator.stop_from(typical(simulator.world), each).time) for each in commands
    ]
    right = np.array([peer.stop(start, FINE_RATE, seconds) for start, seconds in work])

    def theirs(rate: float) -> tuple[float, float]:
        began = time.process_time()
        ends = [peer.stop(start, rate, seconds) for start, seconds in work]
        return len(work) / (time.process_time() - began), float(abs(ends - right).max())

    rate = next((each for each in RATES if theirs(each)[1] < TOLERANCE), RATES[-1])
    lists = zip(("speeds", "sideways-speeds", "turn-rates"), axes, strict=True)
    options = [f"--{name}={','.join(map(str, values))}" for name, values in lists]
    options += [f"--set {key}={value}" for key, value in settings.items()]
    measure = f"measure plain.toml -n {STOPS} --force -o stops.csv {' '.join(options)}"
    rounds = [(STOPS / brakelab(measure, folder).cpu, *theirs(rate)) for _ in range(3)]
    ours, peers, error = map(statistics.median, zip(*rounds, strict=True))
    print(f"{drive:10}{ours:8,.0f}{peers:8,.0f}{ours / peers:6.1f}x   {rate} Hz, {1000 * error:.1f} mm")


def main() -> None:
    """Compare each drive."""
    print(f"{'Drive':10}{'Ours':>8}{'MuJoCo':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for drive in TORQUES:
            compare(drive, folder)


if __name__ == "__main__":
    main()
