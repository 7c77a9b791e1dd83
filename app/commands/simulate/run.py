"""`brakelab run`."""

from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Annotated, Unpack

from typer import Option

from brakelab.app import options
from brakelab.app.outputs import claim_outputs
from brakelab.app.terminal import print_json, say, working
from brakelab.common.defaults import DEFAULT_RISK, RUN_STOPS
from brakelab.common.saving.whole_files import write_text

FILES = (
    "report.html",
    "stops.csv",
    "model.json",
    "episodes.csv",
    "stops.png",
    "descent.png",
    "episodes.png",
    "policies.png",
)


def run(
    world: options.WorldName = "lesson",
    output: Annotated[Path | None, options.output("DIR", "The folder. Default: a new brakelab-run.")] = None,
    stops: Annotated[
        int | None,
        Option(help=f"Stops to measure. Default: {RUN_STOPS:,}. A route takes those of `measure --turning`."),
    ] = None,
    episodes: Annotated[
        int | None,
        Option("-n", help="Episodes. Default: 1,000 for --task stop, 100 for approach, 10 for route."),
    ] = None,
    task: options.TaskName = "stop",
    risk: options.Risk = DEFAULT_RISK,
    settings: options.Settings = None,
    json: options.Json = False,
    force: options.Force = False,
    **simulating: Unpack[options.SimulatingHere],
) -> None:
    """Measure stops, fit them, drive at a wall with four policies, score and plot."""
    from brakelab import agent
    from brakelab.app.commands.simulate.fit import report_fit
    from brakelab.app.figures.episodes import comparison_figure, episodes_figure
    from brakelab.app.figures.fit import descent_figure, fit_figure
    from brakelab.app.figures.style import saving
    from brakelab.app.pages.score_pages import evaluation_page
    from brakelab.app.reports import report_scores
    from brakelab.learning.tables.dataset_format import check_table_output, write_table
    from brakelab.sim import load_described

    names = ("brakelab-run" + (f"-{number}" if number > 1 else "") for number in count(1))
    folder = output or next(Path(name) for name in names if not Path(name).exists())
    report, stops_file, model_file, episodes_file, *pictures = (folder / name for name in FILES)
    claim_outputs(report, stops_file, model_file, episodes_file, *pictures, force=force)
    for table in (stops_file, episodes_file):
        check_table_output(table, force=force)
    loaded = load_described(world, settings)
    if not json:
        say(f"{world}: {loaded.description}\n" if loaded.description else f"{world}\n")
        say("Measuring stops in PyBullet, fitting them, and driving...\n")
    with working("simulated") as progress:
        done = agent.run(
            loaded, stops=stops, episodes=episodes, task=task, risk=risk, progress=progress, **simulating
        )
    figures = (
        fit_figure(done.stops, done.model),
        descent_figure(done.model),
        episodes_figure(done.evaluation),
        comparison_figure(done.evaluation),
    )
    page = evaluation_page(done.evaluation, world)
    with ExitStack() as files:
        for figure, path in zip(figures, pictures, strict=True):
            files.enter_context(saving(figure, path, force=force))
        write_table(stops_file, [done.table], done.record, force=force)
        done.model.save(model_file, force=force)
        done.evaluation.save(episodes_file, force=force)
        write_text(report, page, force=force)
    if json:
        print_json({**done.summary(), "folder": str(folder)})
        return
    report_fit(done.stops, done.model)
    say()
    report_scores(done.evaluation)
    say(f"\nWrote to {folder}: {', '.join(FILES)}")
