"""Draws a recorded motion in PyBullet's 3D view. It has a client of its own, so it cannot disturb a run."""

import math
import weakref
from typing import Self

import numpy as np
from numpy.typing import NDArray

from brakelab.sim.bullet import pybullet, silenced
from brakelab.sim.view.visual_bodies import HIDDEN, BuiltInVisual, Pose, Triple, UrdfVisual, block
from brakelab.worlds import World
from brakelab.worlds.stage import Stage

SKY = (222, 233, 243)
FIELD_OF_VIEW = 28.0  # degrees
MARKS = 24


class Camera:
    """A robot and its scenery, with x = 0 at the bumper's start. `window` opens PyBullet's live view."""

    def __init__(self, world: World, *, window: bool = False) -> None:
        with silenced():
            self.client = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)
        self.close = weakref.finalize(self, _disconnect, self.client)
        self._pause_window()
        self._visual = (UrdfVisual if world.robot.urdf else BuiltInVisual)(world.robot, self.client)
        self._size = max(self._visual.body.front - self._visual.body.rear, self._visual.body.height)
        self._stage: Stage | None = None
        self._scenery: list[int] = []
        self._obstacle = -1

    def arrange(self, stage: Stage, pose: Pose) -> None:
        """Put the scenery and the robot in place."""
        if stage != self._stage:
            self._build(stage)
        self._visual.move(pose)
        shown = stage.barrier < stage.conditions.distance and pose.position >= stage.appears_after
        place = (stage.barrier + self._size / 4, 0, self._size / 2) if shown else HIDDEN
        pybullet.resetBasePositionAndOrientation(self._obstacle, place, (0, 0, 0, 1), self.client)

    def viewpoint(self, stage: Stage, pose: Pose) -> tuple[tuple[float, float, float], float]:
        """Return where to look and from how far: at robot and wall together, closing in as they meet."""
        length = self._visual.body.front - self._visual.body.rear
        ahead = min(max(stage.free_distance(pose.position), 0.0), 4 * self._size)
        return (pose.position + (ahead - length) / 2, 0.0, self._size / 4), 1.25 * (ahead + 3 * self._size)

    def shoot(self, stage: Stage, pose: Pose, width: int = 480, height: int = 270) -> NDArray[np.uint8]:
        """Return one RGB frame, rendered in software."""
        self.arrange(stage, pose)
        target, distance = self.viewpoint(stage, pose)
        # The world is built level, so a slope shows as a roll of the camera.
        slope = math.radians(stage.conditions.slope)
        eye = np.add(target, distance * np.array([0.07, -0.96, 0.26]))
        view = pybullet.computeViewMatrix(eye, target, (-math.sin(slope), 0, math.cos(slope)))
        lens = pybullet.computeProjectionMatrixFOV(
            FIELD_OF_VIEW, width / height, distance / 10, distance * 10
        )
        _, _, colours, depth, _ = pybullet.getCameraImage(
            width,
            height,
            view,
            lens,
            lightDirection=(-2, -3, 4),
            lightAmbientCoeff=0.65,
            lightDiffuseCoeff=0.4,
            lightSpecularCoeff=0.0,
            renderer=pybullet.ER_TINY_RENDERER,
            flags=pybullet.ER_NO_SEGMENTATION_MASK,
            physicsClientId=self.client,
        )
        frame = np.array(colours, np.uint8).reshape(height, width, 4)[..., :3].copy()
        frame[np.reshape(depth, (height, width)) >= 0.9999] = SKY
        return frame

    def _pause_window(self) -> None:
        """Stop the live view, which would otherwise draw a frame for every part that is added."""
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_RENDERING, 0, physicsClientId=self.client)

    def _build(self, stage: Stage) -> None:
        self._pause_window()
        for body in self._scenery:
            pybullet.removeBody(body, self.client)
        size, wall, client = self._size, stage.conditions.distance, self.client
        across, start, thin = 2 * size, -8 * size, size / 500
        spacing = max(round(size, 1), 0.05) * math.ceil((wall - start) / size / MARKS / 4)
        self._obstacle = block(client, (size / 2, 1.2 * size, size), HIDDEN, (0.9, 0.62, 0.0))
        boxes: list[
            tuple[Triple, Triple, Triple]
        ] = [  # the floor and the wall, each as size, place and colour
            ((wall - start, across, size / 10), ((wall + start) / 2, 0, -size / 20), (0.8, 0.8, 0.78)),
            ((size / 3, across, 1.3 * size), (wall + size / 6, 0, 0.55 * size), (0.72, 0.38, 0.3)),
        ]
        for mark in np.arange(wall - spacing, start, -spacing):
            boxes.append(((size / 40, across, 2 * thin), (mark, 0, thin), (0.58, 0.58, 0.58)))
        for gap, length, _ in stage.conditions.patches:
            middle = wall - gap - length / 2
            boxes.append(((length + thin, 0.9 * across, thin), (middle, 0, thin), (0.45, 0.7, 0.92)))
        self._scenery = [self._obstacle, *(block(client, *box) for box in boxes)]
        self._stage = stage

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _disconnect(client: int) -> None:
    if pybullet.isConnected(client):  # the user may have closed the window
        with silenced():
            pybullet.disconnect(client)
