"""The reverse question: which brake would make a file pass."""

from brakelab.agent.audit.auditor import Auditor, Judgement
from brakelab.agent.audit.results import Need
from brakelab.ros.parameters.files import LayeredFiles

# Brakes (m/s²) a tenth apart, from a crawl to more than tyres give. Finer steps take another try each.
DECELERATIONS = [float(f"{0.1 * 1.1**step:.2g}") for step in range(48)]


def needs_of(auditor: Auditor, files: LayeredFiles) -> tuple[list[Need], list[Judgement]]:
    """Return the weakest brake that passes at a few delays, and the judgements at the likeliest of them.

    If none passes, those are for the best brake that was tried.
    """
    need, judged = _weakest(auditor, files, 0.1, DECELERATIONS)
    if need:
        stronger = [each for each in DECELERATIONS if each >= need.deceleration]
        others = [_weakest(auditor, files, 0.2, stronger)[0]]
        others.append(_weakest(auditor, files, 0.05, DECELERATIONS[: -len(stronger)] + stronger[:1])[0])
        return sorted([need, *filter(None, others)]), judged
    for latency in (0.05, 0.0):
        if auditor.has_time and not need:
            need, judged = _weakest(auditor, files, latency, DECELERATIONS)
    return [need] if need else [], judged


def _weakest(
    auditor: Auditor, files: LayeredFiles, latency: float, decelerations: list[float]
) -> tuple[Need | None, list[Judgement]]:
    """Halve the range by quick searches, and then go up until the whole search finds nothing either."""
    low, high, harshest = 0, len(decelerations), len(decelerations)
    while low < high and auditor.has_time:
        middle = (low + high) // 2
        keys = Need(latency, decelerations[middle]).keys
        outcome = auditor.judge(files, keys, quick=True, to_first=True)[-1].outcome
        low, high = (middle + 1, high) if outcome in ("touch", None) else (low, middle)
        harshest = middle if outcome == "tipped" else harshest
    for deceleration in decelerations[min(low, max(harshest - 1, 0)) : max(harshest, 1)]:
        judged = auditor.judge(files, (need := Need(latency, deceleration)).keys)
        if judged[-1].holds or not auditor.has_time:
            break
    return need if judged[-1].holds else None, judged
