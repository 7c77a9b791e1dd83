import json
import shlex
from html.parser import HTMLParser

from nav2_files import carrier, write_file, zone
from urdf_parts import CART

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
    assert all(
        words in page.text
        for words in (MARKUP, found["verdict"], "Nothing describes the lidar", "no safety cert")
    )

    again = cli(*shlex.split(found["tests"][0]["replay"])[1:])
    assert again.status == 1
    assert "The robot touched the piece." in again.out
    assert found["tests"][0]["detail"] in again.out


def test_a_good_file_exits_0_and_a_bad_one_2(cli, tmp_path):
    (tmp_path / "robot.toml").write_text(to_toml(carrier()))
    write_file(tmp_path / "good.yaml", zone(1.0, 0.7, 0.7))
    done = cli("audit", "robot.toml", "good.yaml")
    assert (done.status, done.out[:6]) == (0, "PASSED")
    (tmp_path / "bad.yaml").write_text("collision_monitor:\n  - [")
    done = cli("audit", "robot.toml", "bad.yaml")
    assert (done.status, done.out) == (2, "")
    assert "'bad.yaml': it is not valid YAML at line 2" in done.err
    assert (
        "end its name in .html" in cli("audit", "robot.toml", "good.yaml", "-o", "good.yaml", "--force").err
    )


def test_one_command_goes_from_a_description_to_a_fixed_file_and_a_world(cli, tmp_path):
    (tmp_path / "robot.urdf").write_text(f'<robot name="r">{CART}</robot>')
    (tmp_path / "out").mkdir()
    write_file(
        tmp_path / "own.yaml", zone(0.5), {}, {"max_velocity": [1.0, 0.0, 0.0], "min_velocity": [0.0] * 3}
    )
    known = ["--set=brake.latency=0.1", "--set=brake.deceleration=1", "--set=lidars.0.beams=720"]
    outputs = ["--fix", "fixed.yaml", "--save-world", "out/robot.toml", "-o", "report.html"]
    done = cli("audit", "robot.urdf", "own.yaml", *known, *outputs)
    assert (done.status, done.out[:6]) == (0, "FAILED") and "FIXED" in done.out
    assert 'urdf = "../robot.urdf"' in (tmp_path / "out/robot.toml").read_text()
    assert cli("audit", "out/robot.toml", "fixed.yaml").status == 0
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8")).text
    assert (
        page.index("Brake's delay")
        < page.index("The narrowest aisle at top speed was")
        < page.index("Why it")
    )

    done = cli("audit", "robot.urdf", "own.yaml", *known[:2], "--fix", "other.yaml")
    assert done.status == 1 and "NOT FIXED" in done.out and not (tmp_path / "other.yaml").exists()
    assert (
        "one of your own files" in cli("audit", "robot.urdf", "own.yaml", "--fix", "own.yaml", "--force").err
    )


def test_a_saved_or_calibrated_world_states_nothing_that_was_assumed(cli, tmp_path):
    (tmp_path / "robot.toml").write_text("[robot]\nradius = 0.3\n[[lidars]]\nbeams = 720\n")
    (tmp_path / "stops.csv").write_text("speed,distance\n0.2,0.03\n0.4,0.08\n0.6,0.15\n0.8,0.24\n1,0.35\n")
    assert cli("calibrate", "stops.csv", "--world", "robot.toml", "-o", "calibrated.toml").status == 0
    write_file(
        tmp_path / "own.yaml", zone(1.5), {}, {"max_velocity": [1.0, 0.0, 0.0], "min_velocity": [0.0] * 3}
    )
    first = cli("audit", "calibrated.toml", "own.yaml", "--save-world", "saved.toml", "--json").json["facts"]
    facts = {each["name"]: each for each in first}
    assert facts["Floor"]["source"] == facts["Load"]["source"] == "assumed"
    assert "assumed: position" in facts["Lidar on scan"]["source"] and "default" in facts["Drive"]["value"]
    assert cli("audit", "saved.toml", "own.yaml", "--json").json["facts"] == first
