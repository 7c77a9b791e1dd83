"""What the last strides say of the next: a polynomial through their speeds, as in the methods of Adams."""

from brakelab.sim.robot.state import Speeds

MOST_DEGREE = 4  # more saves few strides


class StepPredictor:
    """Keeps the divided differences of the speeds. The pitch counts by a `lever` of so many metres."""

    def __init__(self, lever: float, rates: Speeds | None) -> None:
        self._lever = lever
        # The first holds the mean rates of the last stride. Each reaches back by so many seconds.
        self.terms: list[tuple[Speeds, float]] = [(rates, 0.0)] if rates else []

    def learn(self, rates: Speeds, seconds: float) -> None:
        """Take in a stride at these mean rates. Keep the terms for as long as they shrink."""
        terms, sizes, weight, span = [(rates, seconds)], [], 1.0, seconds
        for term, back in self.terms:
            weight *= seconds + span
            rates = rates.rates_since(term, span := back + seconds)
            terms.append((rates, span))
            sizes.append(self.size(rates) * weight)
        if sizes and (least := min(sizes)) != sizes[-1]:
            del terms[sizes.index(least) + 1 :]
        self.terms = terms[:MOST_DEGREE]

    def speeds_at(self, start: Speeds, seconds: float) -> Speeds:
        """Return the speeds to expect this many seconds after the `start`."""
        forward, tyres, rise, pitch_rate = start.forward, start.tyres.copy(), start.rise, start.pitch_rate
        weight = seconds
        for term, back in self.terms:
            forward += term.forward * weight
            rise += term.rise * weight
            pitch_rate += term.pitch_rate * weight
            for axle, tyre in enumerate(term.tyres):
                tyres[axle] += tyre * weight
            weight *= seconds + back
        return Speeds(forward, tyres, rise, pitch_rate)

    def mean_share(self, seconds: float) -> float:
        """Return the share of its miss at the end of a stride by which the forecast is off on average."""
        midway = 1 / 2
        for _, back in self.terms:
            midway *= (seconds / 2 + back) / (seconds + back)
        return (1 + 4 * midway) / 6

    def size(self, speeds: Speeds) -> float:
        """Return how much these speeds, or their rates, move the chassis."""
        return abs(speeds.forward) + abs(speeds.rise) + self._lever * abs(speeds.pitch_rate)
