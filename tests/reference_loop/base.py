"""A differential base on tyres that grip. A twist is the two rows speed (m/s) and turn rate (rad/s)."""

import numpy as np

STEP = 0.05  # s between commands, and between the base's looks at whether it may reverse yet
REST = 1e-3  # m/s; a slower command counts as none
MOVING = 0.01  # m/s; a faster base stops before it reverses


def moved(place, heading, travel, turn):
    """Return the pose after an arc of `travel` metres and `turn` radians."""
    return place + travel * (1 - turn * turn / 24) * np.exp(1j * (heading + turn / 2)), heading + turn


def twist_limits(robot):
    """Return the lowest and the highest twist that a world's robot takes."""
    ahead, turn = robot["max_speed"], robot["max_turn_rate"]
    return np.array([[-min(robot["max_reverse_speed"], ahead)], [-turn]]), np.array([[ahead], [turn]])


class Base:
    """Starts at rest at the origin. Each axis ramps toward a goal, which is planned when a command acts."""

    def __init__(self, world, runs):
        robot, self._brake = world["robot"], world["brake"]
        self._limits, self._acceleration = twist_limits(robot), robot["max_acceleration"]
        self._lever = robot["track"] / 2
        self._least = np.array([[REST], [REST / np.hypot(self._lever, robot["wheelbase"] / 2)]])
        self.time, self.place, self.heading = 0.0, np.zeros(runs, complex), np.zeros(runs)
        self.twist, self._goal, self._rates = np.zeros((2, runs)), np.zeros((2, runs)), np.ones((2, runs))
        steps, self._part_step = divmod(self._brake["latency"], STEP)
        self._commands = [np.zeros((2, runs))] * (int(steps) + 1)  # the one in force, then those that wait
        self._gaining, self._next_look = np.zeros(runs, bool), np.full(runs, np.inf)

    def step(self, command):
        """Take a command, and drive on for one `STEP`."""
        command = np.clip(command, *self._limits)
        command[abs(command) <= self._least] = 0.0
        self._commands.append(command)
        self._plan(self._gaining & (command != self._commands[-2]).any(axis=0))
        self._drive(self._part_step)
        self._plan((self._commands.pop(0) != self._commands[0]).any(axis=0))
        self._drive(STEP - self._part_step)

    def _plan(self, due):
        due |= self._next_look <= self.time + 1e-9
        speed, goal = self.twist[0], self._commands[0].copy()
        gaining = abs(goal[0]) > abs(speed)
        reverses = (goal[0] * speed < 0) & (abs(speed) > MOVING)
        # It speeds up no further than the slowest of the commands that still wait.
        sign = np.sign(goal[0])
        ceiling = (sign * np.array([command[0] for command in self._commands])).min(axis=0)
        goal[0] = np.where(gaining, sign * np.maximum(np.maximum(ceiling, 0), sign * speed), goal[0])
        goal *= ~reverses
        self._goal = np.where(due, goal, self._goal)
        self._rates = np.where(due, self._rates_toward(goal), self._rates)
        self._gaining = np.where(due, gaining, self._gaining)
        self._next_look = np.where(due, np.where(reverses, self.time + STEP, np.inf), self._next_look)

    def _rates_toward(self, goal):
        """Return the m/s² and rad/s² of the ramps."""
        brake, acceleration = self._brake, self._acceleration
        if "turn_deceleration" in brake:
            slowing = [[brake["deceleration"]], [brake["turn_deceleration"]]]
            gaining = [[acceleration], [acceleration / self._lever]]
            return np.where(abs(goal) < abs(self.twist), slowing, gaining)
        to_wheels = np.array([[1, -self._lever], [1, self._lever]])
        start, end = to_wheels @ self.twist, to_wheels @ goal
        rates = np.where(abs(end) < abs(start) - REST / 10, brake["deceleration"], acceleration)
        seconds = (abs(end - start) / rates).max(axis=0)  # both wheels arrive together
        return (abs(goal - self.twist) + 1e-12) / (seconds + 1e-12)

    def _drive(self, seconds):
        gap = self._goal - self.twist
        ramping = np.minimum(abs(gap) / self._rates, seconds)
        change = np.copysign(self._rates * ramping, gap)
        travel, turn = self.twist * seconds + change * (seconds - ramping / 2)
        self.place, self.heading = moved(self.place, self.heading, travel, turn)
        self.twist = np.where(ramping < seconds, self._goal, self.twist + change)
        self.time += seconds
