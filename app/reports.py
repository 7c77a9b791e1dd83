"""Scores and comparisons, as text for a person."""

from typing import Any

from brakelab.agent import Evaluation
from brakelab.app.terminal import print_table, say
from brakelab.learning.bound.claim import Claim

THINGS = {"wall": "a wall", "obstacle": "an obstacle", "person": "a person"}


def percent(share: float) -> str:
    """Write a rate so that a small one does not round to zero."""
    return f"{100 * share:.3g}%"


def report_scores(evaluation: Evaluation) -> None:
    """Print one row for each policy, then what `safe` could not prove."""
    policies = [each.summary() for each in evaluation.scores]
    say(f"{policies[0]['episodes']:,} episodes of the {evaluation.task} task, the same for each policy:\n")
    header = ("Policy", "Crashes", "Rate", "At most (95%)", "Timeouts", "Speed (m/s)", "Score")
    print_table(header, [_row(each) for each in policies])
    for each, scores in zip(policies, evaluation.scores, strict=True):
        if "promise" in each:
            say(f"\n{scores.policy.title} promises that {each['promise']}.", *each["waits"])
        if each["tipped"]:
            say(f"\n{each['name']}: in {each['tipped']:,} of its crashes the robot tipped over.")
        if hits := [
            f"{count:,} with {THINGS[thing]}" for thing, count in each.get("hits", {}).items() if count
        ]:
            say(f"\n{each['name']}: of its crashes, {', '.join(hits)}.")
        if each.get("bumps"):
            say(f"\n{each['name']}: people who met it at a harmless speed: {each['bumps']:,} (no crash).")
        if each["clipped"]:
            say(f"\n{each['name']}: {each['clipped']:,} speeds were out of range, and were clipped.")
        report_unproven(each["name"], scores.policy.claim)


def report_unproven(policy: str, claim: Claim | None) -> None:
    """Print why a policy's limits are not proven, if they are not."""
    if claim and not claim.proven:
        say(*(f"\n{policy}: {sentence}" for sentence in claim.verdict))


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
        say(f"\nCrashes of {each['name']} (the hardest: {', '.join(map(str, each['worst_episodes']))})")
        for shared in each["crashes_share"]:
            mostly, overall = ("{:.3g} to {:.3g}".format(*shared[part]) for part in ("in_crashes", "in_all"))
            say(f"  They share a {shared['leaning']} {shared['key']}: mostly {mostly}, against {overall}.")


def _row(policy: dict[str, Any]) -> tuple[str, ...]:
    return (
        policy["name"],
        f"{policy['crashes']:,}",
        percent(policy["crash_rate"]),
        percent(policy["crash_rate_upper"]),
        f"{policy['timeouts']:,}",
        f"{policy['mean_speed']:.2f}",
        f"{policy['mean_score']:.3f}",
    )


def _difference(difference: dict[str, Any], scale: float) -> str:
    interval = difference["interval"]
    spread = f" ({scale * interval[0]:+.2f} to {scale * interval[1]:+.2f})" if interval else ""
    return f"{scale * difference['mean']:+.2f}{spread}"
