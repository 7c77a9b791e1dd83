"""A closed loop to check the audit against: Nav2's smoother and monitor, lidars, a base and one post.

It imports nothing from brakelab, so that the two cannot share a fault. Places are complex numbers, and every
array has one entry for each of many runs. From tests/, `python -m reference_loop FIRST COUNT` searches many
random cases.
"""

from reference_loop.cases import Case, random_case
from reference_loop.search import Result, find_touch, replay

__all__ = ["Case", "Result", "find_touch", "random_case", "replay"]
