"""The worst error of the default path, over random robots."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from physics import CLOSED_FORMS, STEPPED_KINDS, closed_form_case, stepped_case, stop, tolerance


def main() -> None:
    """Print the range of the error as a share of the tolerance, 2 mm or 0.2%. Negative is short."""
    for kind in CLOSED_FORMS:
        cases = (closed_form_case(seed, kind) for seed in range(1000, 1500))
        report(
            f"{kind}, against the closed form",
            [(stop(keys, speed).distance, exact) for keys, speed, exact in cases],
        )
    for kind in STEPPED_KINDS:
        cases = (stepped_case(seed, kind) for seed in range(1000, 1100))
        pairs = [(stop(keys, speed), stop(keys, speed, timestep=0.0005)) for keys, speed in cases]
        distances = [
            (leapt.distance, stepped.distance) for leapt, stepped in pairs if stepped.outcome == "safe"
        ]
        report(f"{kind}, against 0.5 ms steps", distances)
        if differing := sum(leapt.outcome != stepped.outcome for leapt, stepped in pairs):
            print(f"  {differing} outcomes differ")


def report(name: str, pairs: list[tuple[float, float]]) -> None:
    """Print one row."""
    shares = [(found - exact) / tolerance(exact) for found, exact in pairs]
    print(f"{name:42}{len(shares):5} stops {min(shares):+9.4f} to {max(shares):+.4f}")


if __name__ == "__main__":
    main()
