import os
import shutil
import signal
import subprocess
import sys
import time

import imageio.v3 as imageio
import numpy as np
import pytest
from physics import world
from PIL import Image, ImageColor, ImageGrab

from brakelab.agent import side_by_side, turning_replays
from brakelab.app import video
from brakelab.app.figures.style import GREEN, RED
from brakelab.common.geometry import Pose
from brakelab.sim.robot.body import built_in_body
from brakelab.sim.view.camera import Camera
from brakelab.sim.view.postures import Posture, postures
from brakelab.sim.view.scenery import OpenFloor


@pytest.fixture(autouse=True)
def few_frames(monkeypatch):
    monkeypatch.setattr(video, "FRAMES", 6)


def share_of(colour, pixels):
    return np.mean(np.abs(pixels[..., :3].astype(int) - ImageColor.getrgb(colour)).max(axis=-1) < 30)


@pytest.mark.parametrize("name", ["w.gif", "w.mp4"])
def test_a_crash_is_shown_beside_a_safe_stop(cli, tmp_path, name):
    if name == "w.mp4":
        pytest.importorskip("imageio_ffmpeg")
    out = cli("watch", "downhill", "-o", name).out
    assert "reckless" in out and "crash at" in out and "safe stop" in out
    frames = imageio.imread(tmp_path / name, index=None)
    crash, safe = np.hsplit(frames[-1][-30:], 2)
    assert share_of(RED, crash) > 0.7 and share_of(GREEN, safe) > 0.7 and share_of(RED, frames[0][-30:]) < 0.1


@pytest.mark.parametrize("name", ["downhill", "husky"])
def test_wheels_are_seen_to_turn(name):
    shown = side_by_side(name, ["reckless", "textbook"], 0)[0]
    with Camera(shown.world) as camera:
        still, turned = (
            camera.shoot(shown.stage, Posture(wheel_angles=[(camera.body.wheels[0], angle, 0.0)]))
            for angle in (0.0, 1.0)
        )
    assert 20 < np.any(still != turned, axis=-1).sum() < 5000


def test_turning_stops_are_shown_side_by_side(cli, tmp_path):
    (tmp_path / "ramp.toml").write_text("robot.drive = 'differential'\nbrake.deceleration = 0.5")
    out = cli("watch", "ramp.toml", "--speed", -0.5, "--speed", 0, "--turn-rate", 0, "--turn-rate", -2).out
    # The spin's wheels start at 0.38 m/s, and so take 0.76 s.
    assert "stopped in 0.25 m and 0 degrees" in out and "stopped in 0.00 m and 44 degrees" in out
    frames = imageio.imread(tmp_path / "watch.gif", index=None)
    assert frames.shape[2] == 2 * video.WIDTH and share_of(GREEN, frames[-1][-30:]) > 0.7


@pytest.mark.parametrize("name", ["lesson", "mir100"])
@pytest.mark.parametrize("side", [1, -1])
def test_a_robot_is_drawn_facing_the_way_that_it_turned(name, side):
    [shown] = turning_replays(name, [0.1], [0.0])
    with Camera(shown.world) as camera:
        pose = postures(shown.stop.path, 1)[0]._replace(pose=Pose(0, 0, side * np.pi / 4 - np.pi / 2))
        floor = OpenFloor.under(shown.conditions, camera.body.corners, [pose, pose])
        hue, saturation, _ = np.asarray(Image.fromarray(camera.shoot(floor, pose)).convert("HSV")).T.astype(
            int
        )
    bumper, chassis = (np.nonzero((abs(hue - own) < 4) & (saturation > 190))[0].mean() for own in (33, 142))
    assert side * (bumper - chassis) > 10


def test_a_spin_turns_the_wheels_against_each_other():
    [shown] = turning_replays(world(robot__drive="differential", brake__deceleration=0.5), [2.0], [0.0])
    last = postures(shown.stop.path, 1000)[-1]
    rolled = [0.08 * angle for wheel, angle, _ in last.wheel_angles if wheel.kind == "driven"]
    assert rolled == pytest.approx([-(0.38**2), 0.38**2], rel=0.01)


def test_a_robot_that_leans_keeps_its_lowest_wheel_on_the_floor():
    body = built_in_body(world().robot)
    (_, _, height), _ = Posture(Pose(0, 0, 1.0), roll=0.3).frame(body)
    assert height == pytest.approx(0.19 * np.sin(0.3) + 0.08 * (1 - np.cos(0.3)), abs=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--turn-rate 3 --speed 3", "cannot hold"),
        ("--turn-rate 1 --policy safe", "--policy"),
        ("--speed 1 --speed 2 --speed 3 --turn-rate 0 --turn-rate 1", "as many of each"),
        ("--turn-rate nan", "turn rate"),
    ],
)
def test_a_turn_that_cannot_be_shown_is_refused(cli, options, cause):
    result = cli("watch", *options.split())
    assert result.status == 2 and cause in result.err


def test_the_default_speed_is_one_that_the_tyres_hold():
    [shown] = turning_replays("wet-floor", [3.0])
    assert shown.stop.outcome == "safe" and 0 < shown.speed < shown.world.robot.max_speed / 2


def test_the_window_needs_a_display(cli, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux can be without one")
    monkeypatch.delenv("DISPLAY", raising=False)
    result = cli("watch", "lesson", "--gui")
    assert result.status == 2 and "display" in result.err


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_the_window_shows_the_robot(launch):
    # A server that resets whenever its last client leaves would drop one that is just arriving.
    arguments = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        display = f":{server.stdout.readline().strip()}"
        window = launch("watch", "lesson", "--gui", env=os.environ | {"DISPLAY": display})
        try:
            for _ in range(120):
                time.sleep(0.5)
                assert window.poll() is None, window.stderr.read()
                hue, saturation, _ = np.asarray(
                    Image.Image.convert(ImageGrab.grab(xdisplay=display), "HSV")
                ).T
                if np.mean((abs(hue.astype(int) - 142) < 4) & (saturation > 230)) > 0.001:  # the chassis
                    break
            else:
                pytest.fail("no robot appeared")
            window.send_signal(signal.SIGINT)
            assert "Traceback" not in window.communicate(timeout=30)[1]
        finally:
            window.kill()
            server.terminate()
