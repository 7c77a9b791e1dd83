"""A rigid robot with Coulomb friction and load transfer, which shares no code with the product.

Friction and motors are smoothed over 0.1 mm/s, and a stiff solver integrates them.
Loads are those of equal springs.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import root

G, SMOOTH = 9.81, 1e-4


class NoReferenceError(Exception):
    """The model found no steady turn, or its solver stalled."""


@dataclass
class PlanarRobot:
    mass: float
    yaw_inertia: float
    height: float
    wheels: list  # (x, y) from the centre of mass
    radius: float
    spin_inertia: float
    casters: tuple = ()
    origin: complex = 0j
    friction: float = 0.8
    torque: float = np.inf
    damping: float = 0.0
    deceleration: float = np.inf
    turn_deceleration: float | None = None
    rise_time: float = 0.0
    slope: float = 0.0
    rolling_resistance: float = 0.0
    downhill: float = 0.0
    weight_x: float = 0.0
    lifted: bool = False
    headings: tuple = (0.0,)  # in which each wheel rolls
    rollers: tuple = ()  # the direction in which each wheel grips, if in only one
    driven: tuple = (True,)

    def __post_init__(self):
        self.places = np.array([complex(*each) for each in self.wheels])
        self.feet = np.array([complex(*each) for each in (*self.wheels, *self.casters)])
        self.ways = np.exp(1j * np.resize(self.headings, len(self.wheels)))
        self.axes = np.exp(1j * np.array(self.rollers)) if self.rollers else self.ways
        self.motors = np.resize(self.driven, len(self.wheels))

    def rolling(self, velocity, turn):
        return ((velocity + 1j * turn * self.places) / self.axes).real / (self.ways / self.axes).real

    def rates(self, velocity, turn, tyres, heading, pushes):
        """The accelerations, given each motor's force at the tyre. With None, the tyres keep their speed."""
        slips = velocity + 1j * turn * self.places - tyres * self.ways
        if self.rollers:
            slips = (slips / self.axes).real * self.axes
        grips = np.zeros(len(self.feet), complex)  # force for each newton of load
        grips[: len(tyres)] = -self.friction * slips / np.hypot(abs(slips), SMOOTH)
        drags = -self.rolling_resistance * tyres / np.hypot(tyres, SMOOTH)
        along = (grips[: len(tyres)] / self.ways).real
        arms = self.feet + self.height * grips
        arms[: len(tyres)] -= self.radius * (drags if pushes is None else along) * self.ways
        balance = np.array([np.ones(len(grips)), arms.real, arms.imag])
        gyroscopic = 1j * turn * self.spin_inertia * tyres / self.radius
        spun = ((gyroscopic + (0 if pushes is None else self.radius * pushes)) * self.ways).sum()
        weight = self.mass * G * np.cos(self.slope)
        needs = [weight, weight * self.weight_x - spun.real, -spun.imag]
        springs = np.array([np.ones(len(grips)), self.feet.real, self.feet.imag]).T
        loads = springs @ np.linalg.solve(balance @ springs, needs)
        if len(loads) == 4 and loads.min() < 0:
            springs[loads.argmin()], self.lifted = 0, True
            loads = springs @ np.linalg.solve(balance @ springs, needs)
        forces = loads * grips
        pull = G * np.sin(self.slope) * np.exp(1j * (self.downhill - heading))
        spins = 0 if pushes is None else pushes + loads[: len(tyres)] * (drags - along)
        return (
            forces.sum() / self.mass + pull - 1j * turn * velocity,
            (self.feet.conj() * forces).imag.sum() / self.yaw_inertia,
            spins * self.radius**2 / self.spin_inertia,
        )

    def steady(self, speed, turn, near=None):
        """The velocity and the tyres' speeds of a steady turn. Where there are two, `near` picks one."""
        forward, xs = speed + turn * self.origin.imag, self.places.real
        top, rolling = forward, forward - turn * self.places.imag
        if np.ptp(xs) == 0 or not turn:
            return complex(forward, -turn * xs[0]), rolling

        def state(slips):
            return complex(forward, slips[2] * turn), rolling + turn * np.where(
                self.places.imag > 0, *slips[:2]
            )

        def misses(slips):
            velocity, tyres = state(slips)
            linear, angular, _ = self.rates(velocity, turn, tyres, 0.0, None)
            return linear.real, linear.imag, angular

        half = np.ptp(xs) / 2
        slips = [-half, half, 0.0]
        if near:
            slips = [*((near[1] - rolling)[:2] / turn), near[0].imag / turn]
        for share in [1] if near else np.linspace(0, 1, 40):  # from a spin on the spot up to speed
            forward, rolling = share * top, share * top - turn * self.places.imag
            slips = (found := root(misses, slips)).x
        if np.abs(found.fun).max() > 1e-6:
            raise NoReferenceError
        return state(found.x)

    def targets(self, time, start, turn):
        def fallen(rate):
            if rate == np.inf:
                return rate
            return rate * (
                time**2 / 2 / self.rise_time if time < self.rise_time else time - self.rise_time / 2
            )

        def rest(value, rate):
            return max(1 - fallen(rate) / abs(value), 0.0) if value else 0.0

        gearing = self.rolling(1, 0).max() if self.rollers else 1
        if self.turn_deceleration is None:
            return start * rest(abs(start[self.motors]).max() / gearing, self.deceleration)
        travel = start - self.rolling(-1j * turn * self.places.mean(), turn) if self.rollers else start.mean()
        slowing = rest(abs(travel).max() / gearing, self.deceleration)
        return travel * slowing + (start - travel) * rest(turn, self.turn_deceleration)

    def stop(self, speed, turn, near=None):
        """The origin's place and heading at rest, and the length of its path."""
        return self.stop_from(*self.steady(speed, turn, near), turn)

    def stop_from(self, velocity, start, turn):
        calls = count()

        def change(time, state):
            if next(calls) > 30_000:
                raise NoReferenceError
            velocity, turn_now, heading, tyres = complex(*state[:2]), state[2], state[3], state[7:]
            lag = self.targets(time, start, turn) - tyres
            most = (self.torque + self.damping * abs(tyres) / self.radius) / self.radius
            pushes = (
                np.minimum(most * min((time + 1e-12) / (self.rise_time or 1e-12), 1), 30 * self.mass)
                * (lag * self.motors)
                / np.hypot(lag, SMOOTH)
            )
            linear, angular, spins = self.rates(velocity, turn_now, tyres, heading, pushes)
            moving = (velocity + 1j * turn_now * self.origin) * np.exp(1j * heading)
            return [
                linear.real,
                linear.imag,
                angular,
                turn_now,
                moving.real,
                moving.imag,
                abs(moving),
                *spins,
            ]

        def rests(_, state):
            return np.hypot(*state[:2]) + abs(state[2]) * abs(self.feet).max() - 1e-3

        rests.terminal = True
        first = [velocity.real, velocity.imag, turn, 0, 0, 0, 0, *start]
        end = solve_ivp(change, (0, 100), first, "LSODA", events=rests, rtol=1e-6, atol=1e-8).y[:, -1]
        return complex(end[4], end[5]), end[3], end[6]
