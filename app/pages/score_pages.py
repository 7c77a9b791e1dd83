"""The pages of `run`, `evaluate` and `benchmark`: the answer, the table, a plot and the worst episode."""

import base64
import io
import json
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any
from xml.etree.ElementTree import Element

from matplotlib.figure import Figure

from brakelab.agent import Benchmark, Evaluation, replay
from brakelab.app.figures.episodes import TradeOff, points_of, trade_off_figure
from brakelab.app.figures.trace import trace_figure
from brakelab.app.pages.frame import bullets, page
from brakelab.app.reports import remarks
from brakelab.app.wording import for_command_line
from brakelab.common.display import Overview, percent, tag
from brakelab.common.errors import InputError


def evaluation_page(evaluation: Evaluation, subject: str) -> str:
    """Return one offline page. `subject` names the world."""
    summary, failures = evaluation.summary(), evaluation.failures()
    best = max(summary["policies"], key=lambda each: each["mean_score"])
    lead = " has the best score: it" * (len(evaluation.scores) > 1)
    answer = (
        f"The policy {best['name']}{lead} crashed in {best['crashes']:,} of "
        f"{best['episodes']:,} episodes (at most {percent(best['crash_rate_upper'])}) and timed out in "
        f"{best['timeouts']:,}, at a mean of {best['mean_speed']:.2f} m/s."
    )
    status = "" if "gate" not in summary else "failed" if failures else "passed"
    failed = [f"{name}: {why}" for name in failures for why in failures[name]]
    sections = (
        _scores(evaluation.overview()._replace(notes=list(remarks(evaluation)))),
        _trade_off(points_of(evaluation), "Mean speed (m/s)"),
        _worst_episode([(subject, evaluation)]),
        _record(evaluation.record),
    )
    return _page(f"The {evaluation.task} task in {subject}", status, [*failed, answer], sections)


def benchmark_page(result: Benchmark) -> str:
    """Return one offline page, whose plot is of the worlds to test on."""
    summary, overview, points = result.summary(), result.overview(), []
    for each in summary["policies"]:
        tests = [row for row in each["worlds"] if row["split"] == "test"]
        crashes, episodes = (sum(row[key] for row in tests) for key in ("crashes", "episodes"))
        points.append(TradeOff(each["name"], crashes, episodes, fmean(row["speed_share"] for row in tests)))
    ranked = sorted(summary["policies"], key=lambda each: -each["score"])
    scores = ", ".join(f"{each['name']} {each['score']:.2f}" for each in ranked)
    sections = (
        _scores(overview._replace(title="Each world")),
        _trade_off(points, "Speed on the tests, relative to policy 'safe'"),
        _worst_episode(zip((case.world for case in result.cases), result.evaluations, strict=True)),
        _record(summary),
    )
    return _page(overview.title, "", [f"On the worlds to test on, the scores are: {scores}."], sections)


def _page(title: str, status: str, answer: Sequence[str], sections: Iterable[Element]) -> str:
    banner = tag(
        "header",
        tag("p", title) if status else None,
        tag("h1", status.capitalize() or title),
        *(tag("p", for_command_line(each), class_="verdict") for each in answer),
        tag("p", "A simulation by brakelab. It is no safety certification."),
        class_=status,
    )
    return page(title, banner, sections)


def _scores(overview: Overview) -> Element:
    table = tag("div", overview.table(), class_="scores")
    return tag("section", tag("h2", overview.title), table, bullets(overview.notes))


def _trade_off(points: list[TradeOff], speed_label: str) -> Element:
    picture = _picture(trade_off_figure(points, speed_label), "Each policy's speed against its crash rate")
    return tag("section", tag("h2", "Speed against crashes"), picture)


def _worst_episode(evaluations: Iterable[tuple[str, Evaluation]]) -> Element:
    """Play the episode with the lowest score again, and draw it."""
    played = ((name, evaluation, each) for name, evaluation in evaluations for each in evaluation.scores)
    name, evaluation, scores = min(played, key=lambda each: each[2].columns["score"].min())
    number, policy = int(scores.columns["score"].argmin()), scores.policy
    options = {key: evaluation.record[key] for key in ("task", "seed", "timestep")}
    heading, said = tag("h2", "The worst episode"), f"Episode {number} of {policy.title}, in {name}"
    try:
        again = replay(evaluation.world, policy, number, policy_timeout=policy.timeout, **options)
    except InputError as error:  # it may be too long to record, which is no reason to lose the scores
        return tag("section", heading, tag("p", f"{said}, cannot be drawn. {for_command_line(str(error))}"))
    words = [f"{said}: {again.result.verdict()}.", *again.describe()]
    if again.result.score != scores.columns["score"][number]:
        words.append("It ended otherwise the first time, so the policy does not repeat itself.")
    return tag("section", heading, tag("p", " ".join(words)), _picture(trace_figure(again), words[0]))


def _record(record: dict[str, Any]) -> Element:
    text = tag("pre", json.dumps(record, indent=1), class_="long")
    return tag("section", tag("details", tag("summary", "What it takes to repeat this"), text))


def _picture(figure: Figure, meaning: str) -> Element:
    figure.savefig(image := io.BytesIO(), format="png")
    source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
    return tag("figure", tag("img", src=source, alt=meaning))
