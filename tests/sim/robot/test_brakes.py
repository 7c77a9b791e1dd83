"""A new kind of brake is one piece. The pieces here are known to no stepper."""

import math
from dataclasses import dataclass

import pytest
from physics import REST, stop, tolerance, world

from brakelab.sim import Simulator
from brakelab.sim.robot import brakes
from brakelab.worlds import typical

RADIUS = 0.08
PER_TORQUE = 4 / RADIUS / 11.5  # m/s² of the default robot for each N·m on a wheel
STEPPERS = pytest.mark.parametrize("timestep", [None, 0.001], ids=["leaps", "plain steps"])


@dataclass
class Fan:
    """Adds a torque that grows with the square of the spin."""

    inner: brakes.TorqueLaw
    strength: float

    def torque(self, tyre, radius, elapsed):
        return self.inner.torque(tyre, radius, elapsed) + self.strength * (tyre / radius) ** 2

    def damping(self, spin):
        return self.inner.damping(spin) + 2 * self.strength * spin


def rising_stop(speed, deceleration, rise_time):
    return speed**2 / 2 / deceleration + speed * rise_time / 2 - deceleration * rise_time**2 / 24


@STEPPERS
def test_a_brake_that_grows_with_the_square_of_the_speed(monkeypatch, timestep):
    monkeypatch.setitem(brakes.PIECES, "damping", Fan)  # it borrows this world key
    dry, drag = 0.2 * PER_TORQUE, 5e-4 / RADIUS**2 * PER_TORQUE
    expected = math.log((dry + drag * 3**2) / (dry + drag * REST**2)) / 2 / drag
    result = stop({"brake__torque": 0.2, "brake__damping": 5e-4}, 3.0, timestep=timestep)
    assert result.distance == pytest.approx(expected, abs=tolerance(expected))


@STEPPERS
def test_a_brake_that_grows_with_time_starts_after_the_latency(timestep):
    expected = 2 * 0.2 + rising_stop(2, 0.8 * PER_TORQUE, 0.5)
    result = stop(
        {"brake__torque": 0.8, "brake__rise_time": 0.5, "brake__latency": 0.2}, 2.0, timestep=timestep
    )
    assert result.distance == pytest.approx(expected, abs=tolerance(expected))


@STEPPERS
def test_a_brakes_clock_runs_across_ticks_and_starts_anew_each_time(timestep):
    expected = rising_stop(1, 0.8 * PER_TORQUE, 0.3)
    with Simulator(world(brake__torque=0.8, brake__rise_time=0.3), timestep) as simulator:
        drive = simulator.start(typical(simulator.world), 0.0, math.inf)
        for _ in range(2):
            drive.command(1.0)
            drive.advance(drive.run.time + 1.2)
            start = drive.run.state.position
            drive.command(0.0)
            for _ in range(6):
                drive.advance(drive.run.time + 0.1)
            assert drive.run.state.position - start == pytest.approx(expected, abs=tolerance(expected))
