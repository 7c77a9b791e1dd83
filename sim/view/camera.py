"""Draws a recorded motion in PyBullet's 3D view. It has a client of its own, so it cannot disturb a run."""

import math
import weakref
from typing import Self

import numpy as np
from numpy.typing import NDArray

from brakelab.sim.engine.bullet import pybullet, silenced
from brakelab.sim.robot.deck import Deck
from brakelab.sim.view.postures import UNTURNED, Posture, Triple
from brakelab.sim.view.scenery import OpenFloor, build_lane, build_open_floor
from brakelab.sim.view.visual_bodies import HIDDEN, BuiltInVisual, UrdfVisual, block
from brakelab.worlds import World
from brakelab.worlds.stage import Stage

SKY = (222, 233, 243)
FIELD_OF_VIEW = 28.0  # degrees
FROM_THE_SIDE, FROM_ABOVE = (0.07, -0.96, 0.26), (0.0, -0.64, 0.76)  # the way from the target to the eye
ORANGE = (0.9, 0.62, 0.0)


class Camera:
    """A robot and its scenery. `window` opens PyBullet's live view.

    A straight run goes with a `Stage`, where x = 0 at the bumper's start, and a turn with an `OpenFloor`.
    """

    def __init__(self, world: World, *, window: bool = False) -> None:
        with silenced():
            self.client = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)
        self.close = weakref.finalize(self, _disconnect, self.client)
        self._pause_window()
        self._visual = (UrdfVisual if world.robot.urdf else BuiltInVisual)(world.robot, self.client)
        self.body = body = self._visual.body
        self._deck, self._size = Deck(world.robot, body), max(body.front - body.rear, body.height)
        self._stage: Stage | OpenFloor | None = None
        self._scenery: list[int] = []
        self._obstacle = block(self.client, (self._size / 2, 1.2 * self._size, self._size), HIDDEN, ORANGE)

    def arrange(self, stage: Stage | OpenFloor, posture: Posture) -> None:
        """Put the scenery and the robot in place."""
        if stage != self._stage:
            self._build(stage)
        self._visual.move(posture, -self.body.front if isinstance(stage, Stage) else 0.0)
        place = HIDDEN
        if isinstance(stage, Stage) and stage.barrier < stage.conditions.distance:
            shown = posture.pose.x >= stage.appears_after
            place = (stage.barrier + self._size / 4, 0, self._size / 2) if shown else HIDDEN
        pybullet.resetBasePositionAndOrientation(self._obstacle, place, UNTURNED, self.client)

    def viewpoint(self, stage: Stage | OpenFloor, posture: Posture) -> tuple[Triple, float]:
        """Return where to look and from how far.

        That is at robot and wall together, closing in as they meet. In a turn it is at the whole swept area,
        or at the robot where that area is too large.
        """
        size, length, pose = self._size, self.body.front - self.body.rear, posture.pose
        if isinstance(stage, Stage):
            ahead = min(max(stage.free_distance(pose.x), 0.0), 4 * size)
            return (pose.x + (ahead - length) / 2, 0.0, size / 4), 1.25 * (ahead + 3 * size)
        middle, extent = stage.bounds
        top = max(self.body.height, self._deck.load(stage.conditions).height)
        wanted = max(1.3 * extent.real, 1.8 * extent.imag + 2 * top) + 1.5 * size
        distance = min(wanted, 10 * max(size, top))
        target = pose.place + (middle - pose.place) * (distance / wanted) ** 2
        return (target.real, target.imag, top / 4), distance

    def shoot(
        self, stage: Stage | OpenFloor, posture: Posture, width: int = 480, height: int = 270
    ) -> NDArray[np.uint8]:
        """Return one RGB frame, rendered in software."""
        self.arrange(stage, posture)
        target, distance = self.viewpoint(stage, posture)
        # The world is built level, so a slope shows as a roll of the camera.
        slope = math.radians(stage.conditions.slope)
        eye = np.add(target, distance * np.array(FROM_THE_SIDE if isinstance(stage, Stage) else FROM_ABOVE))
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

    def _build(self, stage: Stage | OpenFloor) -> None:
        self._pause_window()
        for body in self._scenery:
            pybullet.removeBody(body, self.client)
        if isinstance(stage, Stage):
            self._scenery = build_lane(self.client, stage, self._size)
        else:
            self._scenery = build_open_floor(self.client, stage, self._size)
        self._visual.carry(self._deck.load(stage.conditions))
        self._stage = stage

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _disconnect(client: int) -> None:
    if pybullet.isConnected(client):  # the user may have closed the window
        with silenced():
            pybullet.disconnect(client)
