"""Brake tests of a Nav2 parameter file, as an engineer makes them when commissioning a robot.

Only `app` and users call it. Start at `commissioning`.
"""

from brakelab.agent.audit.audit_results import Audit, BrakeTest
from brakelab.agent.audit.commissioning import audit

__all__ = ["Audit", "BrakeTest", "audit"]
