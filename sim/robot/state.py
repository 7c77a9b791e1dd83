"""Where the robot is and how it moves."""

from dataclasses import dataclass

INSTANT = 1e-9  # s; times that differ by less differ only by rounding
REST = 1e-3  # m/s at which a stop ends, since a damped wheel never quite reaches 0
ROUNDING = 1e-12  # m/s that a speed may change by on its way through the kinematics and back
SAME_SPEED = 1e-7  # m/s; above what a leap rounds off, and far below any real slip
SAME_RATE = 1e-4  # m/s²; above the noise that the solver leaves in an acceleration


@dataclass(slots=True)
class Speeds:
    """The robot's speeds or, in the same fields, their rates of change."""

    forward: float  # m/s of the chassis's centre
    tyres: list[float]  # m/s at the tyre surface of each axle, front first
    rise: float = 0.0  # m/s
    pitch_rate: float = 0.0  # rad/s, positive nose down

    def rates_since(self, before: "Speeds", seconds: float) -> "Speeds":
        """Return the mean rates of change that led here."""
        tyres = self.tyres.copy()  # a loop beats a comprehension in Python 3.11, and every step comes here
        for axle, tyre in enumerate(before.tyres):
            tyres[axle] = (tyres[axle] - tyre) / seconds
        return Speeds(
            (self.forward - before.forward) / seconds,
            tyres,
            (self.rise - before.rise) / seconds,
            (self.pitch_rate - before.pitch_rate) / seconds,
        )

    def after(self, rates: "Speeds", seconds: float) -> "Speeds":
        """Return the speeds that these rates lead to."""
        tyres = self.tyres.copy()
        for axle, rate in enumerate(rates.tyres):
            tyres[axle] += rate * seconds
        return Speeds(
            self.forward + rates.forward * seconds,
            tyres,
            self.rise + rates.rise * seconds,
            self.pitch_rate + rates.pitch_rate * seconds,
        )


@dataclass(slots=True)
class State:
    """The robot at one moment."""

    speeds: Speeds
    height: float  # m, of the chassis's centre
    position: float = 0.0  # m from the start
    pitch: float = 0.0  # rad, positive nose down
    level: bool = True  # every wheel is on the floor
    impacts: int = 0  # landing steps in a row that led here

    @property
    def rolling(self) -> bool:
        """Whether every tyre is on the floor and grips it."""
        forward, tyres = self.speeds.forward, self.speeds.tyres
        return self.level and max(forward, *tyres) - min(forward, *tyres) < REST / 10
