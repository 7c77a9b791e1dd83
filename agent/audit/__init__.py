"""Brake tests of a Nav2 parameter file, as an engineer makes them when commissioning a robot.

Only `app` and users call it. Start at `commissioning`.
"""

from brakelab.agent.audit.commissioning import audit
from brakelab.agent.audit.results import Audit, BrakeTest

__all__ = ["Audit", "BrakeTest", "audit"]
