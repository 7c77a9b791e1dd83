"""Scores and comparisons, as text for a person."""

from collections.abc import Iterator
from typing import Any

from brakelab.agent import Evaluation
from brakelab.app.terminal import print_table, say
from brakelab.common.display import percent
from brakelab.learning.bound.claim import Claim

THINGS = {"wall": "a wall", "obstacle": "an obstacle", "person": "a person"}


def report_scores(evaluation: Evaluation) -> None:
    """Print one row for each policy, then the remarks."""
    overview = evaluation.overview()
    say(f"{overview.title}:\n")
    print_table(overview.header, overview.rows)
    for remark in remarks(evaluation):
        say(f"\n{remark}")


def remarks(evaluation: Evaluation) -> Iterator[str]:
    """Yield what the table leaves out, such as what `safe` could not prove."""
    for scores in evaluation.scores:
        each, policy = scores.summary(), scores.policy
        if "promise" in each:
            yield "\n".join([f"Policy {policy.title} promises that {each['promise']}.", *each["waits"]])
        if each["tipped"]:
            yield f"Policy {policy.name}: in {each['tipped']:,} of its crashes the robot tipped over."
        if hits := [
            f"{count:,} with {THINGS[thing]}" for thing, count in each.get("hits", {}).items() if count
        ]:
            yield f"Policy {policy.name}: of its crashes, {', '.join(hits)}."
        if each.get("bumps"):
            yield f"Policy {policy.name}: bumps with people, at a harmless speed: {each['bumps']:,}."
        if each["clipped"]:
            yield f"Policy {policy.name}: {each['clipped']:,} speeds were out of range, and were clipped."
        if policy.claim and not policy.claim.proven:
            yield from (f"Policy {policy.name}: {sentence}" for sentence in policy.claim.verdict)
    for paired in evaluation.comparisons:
        yield (
            f"Policy {paired.policy}, against {paired.earlier} in the baseline: {len(paired.new_crashes):,} "
            f"episodes newly crash, {paired.mended_crashes:,} no longer do, and the speed changed by "
            f"{0 - paired.slowdown:+.1%}."
        )


def report_unproven(policy: str, claim: Claim | None) -> None:
    """Print why a policy's limits are not proven, if they are not."""
    if claim and not claim.proven:
        say(*(f"\nPolicy {policy}: {sentence}" for sentence in claim.verdict))


def report_details(evaluation: Evaluation) -> None:
    """Print the paired differences, and where and why the crashes happen."""
    summary = evaluation.summary()
    if summary["differences"]:
        say("\nPaired differences, with 95% intervals:\n")
        scales = {"crash_rate": 100, "mean_speed": 1, "mean_score": 1}
        rows = [
            (f"{each['policy']} - {each['minus']}", *(_difference(each[key], scales[key]) for key in scales))
            for each in summary["differences"]
        ]
        print_table(("Policies", "Crash rate (% points)", "Speed (m/s)", "Score"), rows)
    crashing = [each for each in summary["policies"] if each["crashes"]]
    if not crashing:
        return
    if len(bands := crashing[0]["by_distance"]) > 1:
        say("\nCrash rate by free distance (m):\n")
        print_table(
            ("Policy", *(f"{band['low']:.2f}-{band['high']:.2f}" for band in bands)),
            [
                (each["name"], *(percent(band["crashes"] / band["episodes"]) for band in each["by_distance"]))
                for each in crashing
            ],
        )
    for each in crashing:
        hardest = ", ".join(map(str, each["worst_episodes"]))
        say(f"\nPolicy {each['name']} crashed hardest in these episodes: {hardest}.")
        for shared in each["crashes_share"]:
            mostly, overall = ("{:.3g} to {:.3g}".format(*shared[part]) for part in ("in_crashes", "in_all"))
            trait = f"{shared['leaning']} {shared['key']}"
            say(f"  They share a {trait}: mostly {mostly}, against {overall} in all episodes.")


def _difference(difference: dict[str, Any], scale: float) -> str:
    interval = difference["interval"]
    spread = f" ({scale * interval[0]:+.2f} to {scale * interval[1]:+.2f})" if interval else ""
    return f"{scale * difference['mean']:+.2f}{spread}"
