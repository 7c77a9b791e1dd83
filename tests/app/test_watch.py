import os
import shutil
import signal
import subprocess
import sys
import time

import imageio.v3 as imageio
import numpy as np
import pytest
from PIL import Image, ImageColor, ImageGrab

from brakelab.agent import side_by_side
from brakelab.app import video
from brakelab.app.figures.style import GREEN, RED
from brakelab.sim.view.camera import Camera
from brakelab.sim.view.visual_bodies import Pose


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


@pytest.mark.parametrize("world", ["downhill", "husky"])
def test_wheels_are_seen_to_turn(world):
    shown = side_by_side(world, ["reckless", "textbook"], 0)[0]
    with Camera(shown.world) as camera:
        still, turned = (camera.shoot(shown.stage, Pose(0, 0, (angle, angle))) for angle in (0.0, 1.0))
    assert 20 < np.any(still != turned, axis=-1).sum() < 5000


def test_the_window_needs_a_display(cli, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux can be without one")
    monkeypatch.delenv("DISPLAY", raising=False)
    result = cli("watch", "lesson", "--gui")
    assert result.status == 2 and "display" in result.err


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_the_window_shows_the_robot(launch):
    arguments = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp"]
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
