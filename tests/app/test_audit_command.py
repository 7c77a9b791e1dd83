import json
import shlex
from html.parser import HTMLParser

from nav2_files import carrier, write_file, zone

from brakelab.worlds import to_toml

MARKUP = '<img src="x"></title></pre>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_a_failed_audit_exits_1_with_a_page_and_a_command_that_replays_it(cli, tmp_path):
    (tmp_path / "my robot.toml").write_text(to_toml(carrier(lidars=())))
    write_file(tmp_path / "-a;$b.yaml", {MARKUP: zone(0.5)})
    done = cli(
        "audit", "my robot.toml", "./-a;$b.yaml", "--set", "brake.latency=0.2", "--json", "-o", "a.html"
    )
    found = json.loads(done.out)
    assert (done.status, found["passed"], found["tests"][0]["cause"]) == (1, False, "zone too short")

    page = Page((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert not {"img", "script", "link"} & set(page.tags)
    assert page.tags.count("figure") == len(found["tests"])
    assert all(words in page.text for words in (MARKUP, found["verdict"], "default lidar", "no safety cert"))

    again = cli(*shlex.split(found["tests"][0]["replay"])[1:])
    assert again.status == 1
    assert "The robot touched the piece." in again.out
    assert found["tests"][0]["detail"] in again.out


def test_a_good_file_exits_0_and_a_bad_one_2(cli, tmp_path):
    (tmp_path / "robot.toml").write_text(to_toml(carrier()))
    write_file(tmp_path / "good.yaml", zone())
    done = cli("audit", "robot.toml", "good.yaml")
    assert (done.status, done.out[:6]) == (0, "PASSED")
    (tmp_path / "bad.yaml").write_text("collision_monitor:\n  - [")
    done = cli("audit", "robot.toml", "bad.yaml")
    assert (done.status, done.out) == (2, "")
    assert "'bad.yaml': it is not valid YAML at line 2" in done.err
    assert (
        "end its name in .html" in cli("audit", "robot.toml", "good.yaml", "-o", "good.yaml", "--force").err
    )
