"""The page: the verdict, why and how to mend it, each test from above, and what it all rests on."""

from collections.abc import Callable, Iterator
from importlib.resources import files
from xml.etree.ElementTree import Element

from brakelab.agent.audit.facts import ASSUMED, UNKNOWN
from brakelab.agent.audit.results import Audit, BrakeTest
from brakelab.agent.audit.workability import in_metres
from brakelab.app.audit_page.top_view import robot_view, top_view
from brakelab.app.pages.frame import bullets, page
from brakelab.app.wording import for_command_line
from brakelab.common.display import tag
from brakelab.ros.parameters.files import ParameterFile

KINDS = {
    "straight": "Straight ahead",
    "arc": "In arcs",
    "spin": "Spinning",
    "reverse": "In reverse",
}
FOLDED = 24  # tests of a kind, beyond which they wait behind a click
KEY = {
    "zone stop": "stop zone",
    "zone slowdown": "zone that slows",
    "sweep": "floor that the robot may sweep",
    "before": "robot as the last command passes",
    "after": "robot at the end",
    "piece touch": "piece, touched",
}
Replay = Callable[[BrakeTest], str]


def audit_page(audit: Audit, subject: str, replay: Replay) -> str:
    """Return one offline page. `subject` names the file and world, and `replay` gives a test's command."""
    word = audit.status.capitalize()
    banner = tag(
        "header",
        tag("p", f"Brake test of {subject}"),
        tag("h1", word),
        tag("p", for_command_line(audit.verdict), class_="verdict"),
        tag("p", tag("a", "A fixed copy passes.", href="#fixed"))
        if audit.fixed and not audit.passed
        else None,
        tag(
            "p",
            "A simulation by brakelab. It is no safety certification. ",
            tag("a", "What it rests on", href="#basis"),
        ),
        class_=word.lower(),
    )
    style = files("brakelab.app.audit_page").joinpath("report.css").read_text(encoding="utf-8")
    return page(f"{word}: {subject}", banner, _sections(audit, replay), style)


def changes_as_yaml(audit: Audit) -> str:
    """Return the changes that an audit calls for, as they stand under the monitor's `ros__parameters`."""
    return ParameterFile.dump(audit.changes)


def fix_in_words(audit: Audit) -> str:
    """Say what the fixed file's verdict is, and what the change does to the aisle and the top speeds."""
    assert audit.fixed
    if not audit.fixed.difference:
        return f"'{audit.fixed.path}' passes as it is, so the copy is the same."
    after, said = audit.fixed.audit, f"Use the copy in place of '{audit.fixed.path}'."
    if audit.workability and after.workability:
        was, now = (in_metres(each.aisle_at_top_speed) for each in (audit.workability, after.workability))
        said += f" The narrowest aisle at top speed was {was}, and is now {now}."
    if after.limits != audit.limits:
        said += f" The robot is slower: its top speeds were {audit.limits}."
    return f"{said} {after.verdict}"


def _sections(audit: Audit, replay: Replay) -> Iterator[Element]:
    rows = (
        tag(
            "tr",
            tag("th", name),
            tag("td", value),
            tag("td", source, class_=source * (source in (ASSUMED, UNKNOWN))),
        )
        for name, value, source in audit.facts
    )
    table = tag("table", tag("tr", *(tag("th", each) for each in ("Fact", "Value", "From"))), *rows)
    yield tag(
        "section",
        tag("h2", "The robot"),
        tag("article", robot_view(audit.footprint, audit.views), tag("div", table)),
    )
    if audit.fixed:
        lines = (
            tag("span", line + "\n", class_={"+": "passed", "-": "failed"}.get(line[:1], ""))
            for line in audit.fixed.difference
        )
        yield tag(
            "section",
            tag("h2", "The fixed file"),
            tag("p", fix_in_words(audit)),
            tag("pre", *lines, class_="long") if audit.fixed.difference else None,
            id="fixed",
        )
    if audit.unfixed:
        yield tag("section", tag("h2", "No fixed file"), tag("p", for_command_line(audit.unfixed)))
    if audit.failures:
        cards = (_cause(audit, cause, tests, replay) for cause, tests in audit.causes.items())
        yield tag("section", tag("h2", "Why it fails"), _key(), *cards)
    if audit.changes and not audit.fixed:
        where = tag("p", "Set these under the collision monitor's parameters, and audit the file again.")
        yield tag(
            "section",
            tag("h2", "Changes to the file"),
            where,
            tag("pre", changes_as_yaml(audit), class_="long"),
        )
    if audit.findings:
        named = map(str, audit.findings)
        yield tag("section", tag("h2", "Found in the files"), bullets(named))
    if audit.workability:
        yield tag("section", tag("h2", "What does not fail a file"), bullets(audit.workability.sentences()))
    yield tag("section", tag("h2", "Each test from above"), _key(), *_galleries(audit, replay))
    yield tag("section", tag("h2", "What the result rests on"), bullets(audit.assumptions), id="basis")


def _cause(audit: Audit, cause: str, tests: list[BrakeTest], replay: Replay) -> Element:
    test = tests[0]
    words = tag(
        "div",
        tag(
            "h3",
            f"{cause[0].upper()}{cause[1:]}".replace("Min_", "min_"),
            tag("small", f" in {len(tests)} of the tests"),
        ),
        tag(
            "p",
            tag("b", f"Test {test.number}, {test.name}. "),
            f"{test.evidence.capitalize()}. {test.detail}",
        ),
        tag("p", tag("b", "To pass: "), for_command_line(test.fix or "")),
        tag("pre", replay(test)),
    )
    return tag("article", top_view(test, audit.footprint), words)


def _galleries(audit: Audit, replay: Replay) -> Iterator[Element]:
    for kind, title in KINDS.items():
        if tests := [test for test in audit.tests if test.kind == kind]:
            failed = sum(not test.passed for test in tests)
            count = tag(
                "span",
                f"{failed} of {len(tests)} did not pass" if failed else f"{len(tests)} passed",
                class_="failed" if failed else "passed",
            )
            gallery = tag("div", *(_figure(audit, test, replay) for test in tests), class_="gallery")
            shown = {"open": ""} if len(tests) <= FOLDED else {}
            yield tag("details", tag("summary", title, count), gallery, **shown)


def _figure(audit: Audit, test: BrakeTest, replay: Replay) -> Element:
    result = (
        "Passed" if test.passed else f"{'Undecided' if test.basis == 'undecided' else 'Failed'}, {test.cause}"
    )
    more = tag("p", for_command_line(f"{test.detail} {test.fix}")), tag("pre", replay(test))
    caption = tag(
        "figcaption",
        tag("b", f"{test.number}. {test.name}"),
        tag("p", f"{result}: {test.evidence}.", class_="passed" if test.passed else "failed"),
        None if test.passed else tag("details", tag("summary", "Cause and change"), *more),
    )
    return tag("figure", top_view(test, audit.footprint), caption)


def _key() -> Element:
    def swatch(style: str) -> Element:
        round_ = {"rx": "6"} if style.startswith("piece") else {}
        return tag(
            "svg",
            tag("rect", x="1", y="1", width="12", height="12", class_=style, **round_),
            viewBox="0 0 14 14",
        )

    return tag("ul", *(tag("li", swatch(style), words) for style, words in KEY.items()), class_="key")
