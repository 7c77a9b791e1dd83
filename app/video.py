"""Replays side by side, as a GIF or MP4 with their numbers drawn on."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from brakelab.agent import Replay, TurningReplay
from brakelab.agent.routes.overhead import Overhead
from brakelab.agent.routes.route_record import RouteRecord
from brakelab.app.figures.style import GREEN, GREY, RED
from brakelab.common.errors import InputError
from brakelab.common.jobs.runner import Progress
from brakelab.common.saving.whole_files import PathLike, check_writable, new_file
from brakelab.sim import Simulator
from brakelab.sim.robot.path import recorded
from brakelab.sim.view.camera import Camera
from brakelab.sim.view.postures import Posture, postures, turning_verdict
from brakelab.sim.view.scenery import OpenFloor
from brakelab.worlds import World
from brakelab.worlds.stage import Stage

FPS, FRAMES = 25, 70  # the motion is slowed or hurried to fill about this many frames
ROUTE_FRAMES = 200  # more happens on a route
FIRST_PAUSE, LAST_PAUSE = 12, 50  # frames
WIDTH, HEIGHT, BAR = 480, 272, 48  # pixels a panel
SKIDDING = "   skidding"
SMOOTHING = 1.5  # rendered this much larger and shrunk, since the software renderer has no antialiasing


class _Film(NamedTuple):
    """One replay: each frame's picture and numbers, and how it ended."""

    pictures: Iterator[Image.Image]
    numbers: list[str]
    verdict: str
    colour: str


def check_video_output(path: PathLike, *, force: bool) -> None:
    """Refuse, before any work, a video that could not be written."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".gif", ".mp4"):
        raise InputError(f"Cannot tell the format of '{path}'. End the name in .gif or .mp4.")
    if suffix == ".mp4" and not find_spec("imageio_ffmpeg"):
        raise InputError(f"'{path}' needs ffmpeg. Install brakelab with its video extra, or write a .gif.")
    check_writable(path, force=force)


def write_video(
    replays: Sequence[Replay | TurningReplay],
    path: PathLike,
    *,
    force: bool = False,
    progress: Progress | None = None,
) -> None:
    """Render replays of one world next to each other, on one clock."""
    check_video_output(path, force=force)
    longest = max(
        *(each.result.time if isinstance(each, Replay) else each.stop.time for each in replays), 0.05
    )
    routed = any(isinstance(each, Replay) and each.result.route for each in replays)
    pace = float(f"{longest * FPS / (ROUTE_FRAMES if routed else FRAMES):.1g}")
    count = math.ceil(longest * FPS / pace) + 1
    panels = [_panels(each, pace, count) for each in replays]
    frames = []
    for done, row in enumerate(zip(*panels, strict=True), 1):
        frames.append(np.hstack(row))
        if progress:
            progress(done, count)
    frames = [frames[0]] * FIRST_PAUSE + frames + [frames[-1]] * LAST_PAUSE
    if Path(path).suffix.lower() == ".mp4":
        from imageio_ffmpeg import count_frames_and_secs, write_frames

        with new_file(path, force=force) as scratch:
            writer = write_frames(scratch, frames[0].shape[1::-1], fps=FPS, output_params=["-f", "mp4"])
            with closing(writer):
                for frame in [None, *frames]:  # the first starts ffmpeg
                    writer.send(frame)
            if count_frames_and_secs(scratch)[0] != len(frames):  # ffmpeg's own failure goes unreported
                raise OSError(f"ffmpeg could not finish '{path}'. Check that the disk has room.")
        return
    # One palette for all frames keeps colours steady and the file small.
    sample = Image.fromarray(np.vstack(frames[:: len(frames) // 6] + frames[-1:]))
    palette = sample.quantize(96, Image.Quantize.FASTOCTREE)
    first, *rest = (Image.fromarray(f).quantize(palette=palette, dither=Image.Dither.NONE) for f in frames)
    with new_file(path, force=force) as scratch:
        first.save(scratch, "GIF", save_all=True, append_images=rest, duration=1000 // FPS, loop=0)


def _film(replay: Replay | TurningReplay, rate: float) -> _Film:
    if isinstance(replay, TurningReplay):
        return _turning_film(replay, rate)
    stage, result = replay.stage, replay.result
    frames = _straight_frames(replay, stage, rate) if isinstance(stage, Stage) else _route_frames(stage, rate)
    colour = RED if result.crashed else GREEN if result.outcome == "safe" else GREY
    return _Film(*frames, result.verdict(), colour)


def _straight_frames(replay: Replay, stage: Stage, rate: float) -> tuple[Iterator[Image.Image], list[str]]:
    poses, numbers = postures(recorded(replay.result.trace), rate), []
    for each in poses:
        speed, free = max(each.speed, 0), max(stage.free_distance(each.pose.x), 0)
        numbers.append(f"speed {speed:.2f} m/s   free {free:.2f} m{SKIDDING * each.skids}")
    return _shots(replay.world, stage, poses), numbers


def _route_frames(record: RouteRecord, rate: float) -> tuple[Iterator[Image.Image], list[str]]:
    times = [*np.arange(0, record.times[-1] - 1e-9, 1 / rate).tolist(), record.times[-1]]
    numbers = [_motion(*record.motion_at(time)) for time in times]
    return map(Overhead(record, (WIDTH, HEIGHT)).picture, times), numbers


def _turning_film(replay: TurningReplay, rate: float) -> _Film:
    simulator, stop = Simulator(replay.world), replay.stop
    poses = postures(stop.path, rate)
    numbers = [_motion(pose.speed, pose.turn_rate) + SKIDDING * pose.skids for pose in poses]
    colour = {"safe": GREEN, "tipped": RED}.get(stop.outcome, GREY)
    floor = OpenFloor.under(replay.conditions, simulator.footprint, poses)
    return _Film(_shots(replay.world, floor, poses), numbers, turning_verdict(stop), colour)


def _motion(speed: float, turn_rate: float) -> str:
    return f"speed {speed:z.2f} m/s   turn {turn_rate:z.2f} rad/s"


def _shots(world: World, stage: Stage | OpenFloor, poses: Sequence[Posture]) -> Iterator[Image.Image]:
    with Camera(world) as camera:
        for pose in poses:
            scene = camera.shoot(stage, pose, int(WIDTH * SMOOTHING), int(HEIGHT * SMOOTHING))
            yield Image.fromarray(scene).resize((WIDTH, HEIGHT), Image.Resampling.BOX)


def _panels(replay: Replay | TurningReplay, pace: float, count: int) -> Iterator[np.ndarray]:
    film, title = (
        _film(replay, FPS / pace),
        replay.policy.title[-26:] if isinstance(replay, Replay) else replay.title,
    )
    shown = film.numbers[:count]
    large, small = ImageFont.load_default(19), ImageFont.load_default(14)
    for number, (picture, numbers) in enumerate(zip(film.pictures, shown, strict=False), 1):
        panel = Image.new("RGB", (WIDTH, HEIGHT + BAR), "white")
        panel.paste(picture, (0, BAR))
        draw = ImageDraw.Draw(panel)
        draw.text((10, 2), title, "black", large)
        draw.text((WIDTH - 10, 6), f"{replay.label}, at {pace:g}x speed", GREY, small, anchor="ra")
        draw.text((10, 24), numbers, "black", large)
        draw.line((WIDTH - 1, 0, WIDTH - 1, HEIGHT + BAR), "white", 3)
        if number == len(shown):
            verdict, middle = film.verdict[0].upper() + film.verdict[1:], (WIDTH / 2, HEIGHT + BAR - 17)
            draw.rectangle((0, HEIGHT + BAR - 34, WIDTH - 3, HEIGHT + BAR), film.colour)
            draw.text(middle, verdict, "white", large, anchor="mm")
        yield np.asarray(panel)
    yield from [np.asarray(panel)] * (count - len(shown))
