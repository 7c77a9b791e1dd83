"""PyBullet's live window, with sliders for trying stops by hand."""

import subprocess
import sys
import time

from brakelab.common.errors import WorldError, check_range
from brakelab.sim.engine.bullet import pybullet, silenced
from brakelab.sim.simulator import Simulator, verdict
from brakelab.sim.view.camera import Camera
from brakelab.sim.view.postures import Posture, postures, turning_verdict
from brakelab.sim.view.scenery import OpenFloor
from brakelab.worlds import Conditions, World, typical
from brakelab.worlds.schema import MAX_SPEED, MAX_TURN_RATE
from brakelab.worlds.stage import Stage

FPS = 60
LONGEST_SHOWN = 20.0  # s; slower stops are hurried
STRAIGHT = 0.02  # of the turn slider's reach, since no hand finds its exact middle again
TRY_WINDOW = "import pybullet; pybullet.connect(pybullet.GUI); pybullet.disconnect()"


def open_window(world: World, speed: float | None = None, turn_rate: float = 0.0) -> None:
    """Play a stop with the sliders' values at each press of the button, until the window closes.

    They start at `speed` (m/s, default half the top speed) and `turn_rate` (rad/s).
    """
    speed = world.robot.max_speed / 2 if speed is None else speed
    check_range("The speed", speed, -MAX_SPEED, MAX_SPEED)
    check_range("The turn rate", turn_rate, -MAX_TURN_RATE, MAX_TURN_RATE)
    # Without a display PyBullet ends the whole process, so another one tries first.
    trial = subprocess.run(
        [sys.executable, "-c", TRY_WINDOW + "; print('opened')"], capture_output=True, check=False
    )
    if b"opened" not in trial.stdout:
        raise WorldError(
            "A live window needs a display with OpenGL, and there is none. "
            "Write a video instead, as `brakelab watch` does by default."
        )
    with silenced(), Simulator(world) as simulator, Camera(world, window=True) as camera:
        try:
            _interact(simulator, camera, speed, turn_rate)
        except pybullet.error:
            if pybullet.isConnected(camera.client):
                raise


def _interact(simulator: Simulator, camera: Camera, speed: float, turn_rate: float) -> None:
    client, usual, robot = camera.client, typical(simulator.world), simulator.world.robot
    sharpest = max(robot.max_turn_rate, abs(turn_rate), 0.1)
    for preview in ("RGB_BUFFER", "DEPTH_BUFFER", "SEGMENTATION_MARK"):
        pybullet.configureDebugVisualizer(
            getattr(pybullet, f"COV_ENABLE_{preview}_PREVIEW"), 0, physicsClientId=client
        )
    ranges = {
        "speed (m/s)": (min(-robot.top_reverse_speed, speed), max(robot.max_speed, speed), speed),
        "turn (rad/s)": (-sharpest, sharpest, turn_rate),
        "free (m)": (0.05, 2 * usual.distance, usual.distance),
        "friction": (0.02, max(1.0, usual.friction), usual.friction),
        "latency (s)": (0, max(0.5, usual.latency), usual.latency),
        "Brake!": (1, 0, 0),  # an empty range makes a button
    }
    sliders = [pybullet.addUserDebugParameter(f" {name}", *each, client) for name, each in ranges.items()]
    label, played = -1, None
    while True:
        speed, turn_rate, distance, friction, latency, presses = (
            pybullet.readUserDebugParameter(each, client) for each in sliders
        )
        if presses == played:
            time.sleep(1 / FPS)
            continue
        played, conditions = presses, usual._replace(distance=distance, friction=friction, latency=latency)
        turns = speed < 0 or abs(turn_rate) > STRAIGHT * sharpest
        stage, poses, text = _stop(simulator, conditions, speed, turn_rate if turns else None)
        _play(camera, stage, poses)
        (x, y, _), away = camera.viewpoint(stage, poses[-1])
        place = x - 0.2 * away, y, 0.22 * away
        label = pybullet.addUserDebugText(
            text, place, (0, 0, 0), 1.4, replaceItemUniqueId=label, physicsClientId=client
        )


def _stop(
    simulator: Simulator, conditions: Conditions, speed: float, turn_rate: float | None
) -> tuple[Stage | OpenFloor, list[Posture], str]:
    """Return a stop's scenery, its frames and how it ended. Without a turn rate it is toward the wall."""
    wall = conditions.distance
    if turn_rate is None:
        stop = simulator.stop(conditions, speed, wall, record=True)
    else:
        stop = simulator.turning_stop(conditions, speed, turn_rate)
    poses = postures(stop.path, FPS * min(1, LONGEST_SHOWN / max(stop.time, 1)))
    if turn_rate is None:
        return (
            Stage(conditions, wall, 0.0),
            poses,
            verdict(stop.outcome, wall - stop.distance, stop.impact_speed),
        )
    return OpenFloor.under(conditions, simulator.footprint, poses), poses, turning_verdict(stop)


def _play(camera: Camera, stage: Stage | OpenFloor, poses: list[Posture]) -> None:
    camera.arrange(stage, poses[0])
    pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_RENDERING, 1, physicsClientId=camera.client)
    began, index = time.monotonic(), -1
    while index < len(poses) - 1:  # by the clock, so that a slow display drops frames
        index = min(int((time.monotonic() - began) * FPS), len(poses) - 1)
        camera.arrange(stage, poses[index])
        target, away = camera.viewpoint(stage, poses[index])
        pitch = -20 if isinstance(stage, Stage) else -50
        pybullet.resetDebugVisualizerCamera(0.65 * away, 0, pitch, target, camera.client)
        time.sleep(1 / FPS)
