"""The worst error of the default path, over random robots. An argument of 5 takes every fifth of them."""

import sys
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from physics import (
    CLOSED_FORMS,
    STEPPED_KINDS,
    closed_form_case,
    converged,
    dive_case,
    drive,
    patched_case,
    stepped_case,
    stop,
    tolerance,
)

from brakelab.sim import Stop


def main(every: int = 1) -> None:
    """Print the range of the error as a share of the tolerance, 2 mm or 0.2%. Negative is short."""
    for kind in CLOSED_FORMS:
        cases = (closed_form_case(seed, kind) for seed in range(1000, 1500, every))
        report(
            f"{kind}, against the closed form",
            [(stop(keys, speed).distance, exact) for keys, speed, exact in cases],
        )
    for kind in STEPPED_KINDS:
        compare(kind, stop, [stepped_case(seed, kind) for seed in range(1000, 1040, every)])
    compare("deep dives", stop, [dive_case(seed) for seed in range(1000, 1040) if seed // 2 % every == 0])
    compare("tall on patches", stop, [patched_case(seed) for seed in range(5000, 5200, every)])
    compare("driven on patches", drive, [patched_case(seed) for seed in range(6000, 6040, every)])


def compare(name: str, simulate: Callable[..., Stop], cases: list[tuple]) -> None:
    """Print the default path's error against converged steps, over the runs that end safely."""
    pairs = [(simulate(*case), converged(simulate, *case)) for case in cases]
    settled = [(found, exact) for found, exact in pairs if exact]
    safe = [(found.distance, exact.distance) for found, exact in settled if exact.outcome == "safe"]
    report(f"{name}, against converged steps", safe)
    differing = sum(found.outcome != exact.outcome for found, exact in settled)
    print(
        f"  of {len(pairs)}, {differing} differ in outcome and {len(pairs) - len(settled)} did not converge"
    )


def report(name: str, pairs: list[tuple[float, float]]) -> None:
    """Print one row."""
    shares = [(found - exact) / tolerance(exact) for found, exact in pairs]
    print(f"{name:44}{len(shares):5} stops {min(shares):+9.4f} to {max(shares):+.4f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
