"""PyBullet's live window, with sliders for trying stops by hand."""

import subprocess
import sys
import time

from brakelab.sim.bullet import pybullet, silenced
from brakelab.sim.simulator import Simulator, verdict
from brakelab.sim.view.camera import Camera
from brakelab.sim.view.visual_bodies import Pose
from brakelab.worlds import World, WorldError, typical
from brakelab.worlds.stage import Stage

FPS = 60
LONGEST_SHOWN = 20.0  # s; slower stops are hurried
TRY_WINDOW = "import pybullet; pybullet.connect(pybullet.GUI); pybullet.disconnect()"


def open_window(world: World) -> None:
    """Play a stop with the sliders' values at each press of the button, until the window closes."""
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
            _interact(simulator, camera)
        except pybullet.error:
            if pybullet.isConnected(camera.client):
                raise


def _interact(simulator: Simulator, camera: Camera) -> None:
    client, usual, top = camera.client, typical(simulator.world), simulator.world.robot.max_speed
    for preview in ("RGB_BUFFER", "DEPTH_BUFFER", "SEGMENTATION_MARK"):
        pybullet.configureDebugVisualizer(
            getattr(pybullet, f"COV_ENABLE_{preview}_PREVIEW"), 0, physicsClientId=client
        )
    ranges = {
        "speed (m/s)": (0, top, top / 2),
        "free (m)": (0.05, 2 * usual.distance, usual.distance),
        "friction": (0.02, max(1.0, usual.friction), usual.friction),
        "latency (s)": (0, max(0.5, usual.latency), usual.latency),
        "Brake!": (1, 0, 0),  # an empty range makes a button
    }
    sliders = [pybullet.addUserDebugParameter(f" {name}", *each, client) for name, each in ranges.items()]
    label, played = -1, None
    while True:
        speed, distance, friction, latency, presses = (
            pybullet.readUserDebugParameter(each, client) for each in sliders
        )
        if presses == played:
            time.sleep(1 / FPS)
            continue
        played, conditions = presses, usual._replace(distance=distance, friction=friction, latency=latency)
        stop = simulator.stop(conditions, speed, distance, record=True)
        assert stop.trace is not None  # it was recorded
        stage = Stage(conditions, distance, 0.0)
        samples = stop.trace.sample(FPS * min(1, LONGEST_SHOWN / max(stop.time, 1)))
        camera.arrange(stage, Pose())
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_RENDERING, 1, physicsClientId=client)
        began, index = time.monotonic(), 0
        while index < len(samples.time) - 1:  # by the clock, so that a slow display drops frames
            index = min(int((time.monotonic() - began) * FPS), len(samples.time) - 1)
            camera.arrange(stage, pose := Pose.at(samples, index))
            target, away = camera.viewpoint(stage, pose)
            pybullet.resetDebugVisualizerCamera(0.65 * away, 0, -20, target, client)
            time.sleep(1 / FPS)
        (x, _, _), away = camera.viewpoint(stage, Pose.at(samples, -1))
        text = verdict(stop.outcome, distance - stop.distance, stop.impact_speed)
        place = x - 0.2 * away, 0, 0.22 * away
        label = pybullet.addUserDebugText(
            text, place, (0, 0, 0), 1.4, replaceItemUniqueId=label, physicsClientId=client
        )
