"""An ONNX net and a program in another language, each as a policy for a wall."""

import subprocess
from functools import cache
from typing import Any

import numpy as np

from brakelab.agent import Observation


@cache
def _network() -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession("policy.onnx")


def network(seen: Observation) -> float:
    """Ask `policy.onnx` in the working folder, which maps rows of distance, speed and age to a speed."""
    row = np.array([[seen.distance, seen.speed, seen.age]], np.float32)
    return _network().run(None, {_network().get_inputs()[0].name: row})[0].item()


class Program:
    """Writes a line of the distance and the speed to a program, and reads a line with its command."""

    def __init__(self, *command: str) -> None:
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __call__(self, seen: Observation) -> float:
        """Return the program's answer."""
        print(seen.distance, seen.speed, file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())

    def close(self) -> None:
        """End its input, and wait for it. brakelab calls this after the last episode."""
        self._process.communicate()


program = Program("perl", "-nE", "$| = 1; ($room) = split; say $room > 0.3 ? sqrt(2 * ($room - 0.3)) : 0")
