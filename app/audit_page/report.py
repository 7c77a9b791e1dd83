"""The page: the verdict, why and how to mend it, each test from above, and what it all rests on."""

from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from brakelab.agent.audit.results import Audit, BrakeTest
from brakelab.app.audit_page.markup import tag
from brakelab.app.audit_page.top_view import top_view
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
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{word}: {subject}"),
        tag("style", files("brakelab.app.audit_page").joinpath("report.css").read_text(encoding="utf-8")),
    )
    banner = tag(
        "header",
        tag("p", f"Brake test of {subject}"),
        tag("h1", word),
        tag("p", audit.verdict, class_="verdict"),
        tag(
            "p",
            "A simulation by brakelab. It is no safety certification. ",
            tag("a", "What it rests on", href="#basis"),
        ),
        class_=word.lower(),
    )
    body = tag("body", banner, tag("main", *_sections(audit, replay)))
    return "<!DOCTYPE html>\n" + tostring(tag("html", head, body, lang="en"), "unicode", method="html") + "\n"


def changes_as_yaml(audit: Audit) -> str:
    """Return the changes that an audit calls for, as they stand under the monitor's `ros__parameters`."""
    return ParameterFile.dump(audit.changes)


def _sections(audit: Audit, replay: Replay) -> Iterator[Element]:
    if audit.failures:
        cards = (_cause(audit, cause, tests, replay) for cause, tests in audit.causes.items())
        yield tag("section", tag("h2", "Why it fails"), _key(), *cards)
    if audit.changes:
        where = tag("p", "Set these under the collision monitor's parameters, and audit the file again.")
        yield tag("section", tag("h2", "Changes to the file"), where, tag("pre", changes_as_yaml(audit)))
    if audit.findings:
        named = map(str, audit.findings)
        yield tag("section", tag("h2", "Found in the file"), _bullets(named))
    if audit.workability:
        yield tag("section", tag("h2", "What does not fail a file"), _bullets(audit.workability.sentences()))
    yield tag("section", tag("h2", "Each test from above"), _key(), *_galleries(audit, replay))
    yield tag("section", tag("h2", "What the result rests on"), _bullets(audit.assumptions), id="basis")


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
        tag("p", tag("b", "To pass: "), test.fix),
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
    more = tag("p", f"{test.detail} {test.fix}"), tag("pre", replay(test))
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


def _bullets(sentences: Iterable[str]) -> Element:
    return tag("ul", *(tag("li", sentence) for sentence in sentences))
