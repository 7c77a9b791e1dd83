"""`safe` outside the simulator: ranges and a wanted command go in, and the allowed command comes out."""

import numpy as np

from brakelab.agent import RouteObservation, SafeRoute, Site
from brakelab.common.geometry import Pose, Twist
from brakelab.learning import Model
from brakelab.sim.sensors.scan import Scan

# The world is the robot's data sheet. It states the lidars, the brake's latency and the rate of the calls.
safe = SafeRoute(Model.load("turns.json"), "corner")
site = Site(people_speed=1.6, harmless_speed=0.3)  # add `walls=`, or any wall may be a person
footprint = [(0.4, 0.28), (-0.4, 0.28), (-0.4, -0.28), (0.4, -0.28)]
angles, pose = np.radians(np.arange(-180, 180)), Pose(0, 0, 0)

for tick, distance in enumerate([6.0, 1.2, 0.42]):  # of something straight ahead
    time, ranges = tick / 10, np.where(np.abs(angles) < 0.1, distance, np.inf)
    seen = RouteObservation(
        time=time,
        scans=(Scan("scan", time, ranges, angles, position=(0, 0), pose=pose),),
        age=0.0,
        pose=pose,
        speed=0.0,
        wheel_speed=0.0,
        turn_rate=0.0,
        command=(1.0, 0.0),
        max_speed=1.5,
        footprint=footprint,
        known={},
        site=site,
    )
    safe.reset()  # each of these is a fresh start; a robot keeps calling `allow`, and sends what it returns
    print(f"Something {distance} m away: {safe.allow(seen, Twist(ahead=1.0)).ahead:.2f} m/s")
