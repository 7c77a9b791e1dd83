from pathlib import Path, PurePosixPath

import numpy as np
import pytest
import yaml

from brakelab.common.errors import InputError
from brakelab.common.geometry import STANDSTILL
from brakelab.ros.nav2.chain import Nav2Chain
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.ros.parameters.files import ParameterFile

CASES = Path(__file__).parent / "cases"
BASE = (CASES / "base.yaml").read_text()
LATER = "Jazzy, Kilted, and 1.5"
AHEAD = (0.5, 0.0, 0.0)


def case(name, **options):
    return Nav2Setup.read_all(CASES / f"{name}.yaml", ["scan"], **options)


def serious(setup):
    return [(each.level, each.text) for each in setup.findings if each.level != "note"]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "params.yaml").write_text(text)
        return Nav2Setup.read_all(tmp_path / "params.yaml", ["scan"], **options)

    return read


@pytest.mark.parametrize(
    ("name", "level", "words"),
    [
        ("alias", "fails", "alias"),
        ("empty-list", "fails", "is empty"),
        ("exponent", "fails", "decimal point"),
        ("footprint-other-namespace", "fails", "never acts"),
        ("footprint-wrong-topic", "fails", "never acts"),
        ("holonomic-no-smoother", "fails", "sideways"),
        ("omni-controller", "fails", "sideways"),
        ("humble-circle-timeout0", "fails", "drops every scan"),
        ("humble-limit", "fails", "Humble would not start"),
        ("points-block-scalar", "fails", "line break"),
        ("smoother-typo", "fails", "velocity_smother"),
        ("stamped-mismatch", "fails", "enable_stamped_cmd_vel"),
        ("pointcloud", "conditional", "no depth camera has the topic"),
    ],
)
def test_a_file_that_cannot_pass_says_why_even_if_wired(name, level, words):
    for setup in case(name, wired=True):
        [(found, text)] = serious(setup)
        assert found == level and words in text


@pytest.mark.parametrize("name", ["humble-default-topic", "unwired"])
def test_other_topics_are_conditional_until_wired(name):
    assert [level for level, _ in serious(*case(name))] == ["conditional"]
    assert not serious(*case(name, wired=True))


@pytest.mark.parametrize(
    ("name", "releases", "note"),
    [
        ("base", LATER, ""),
        ("var-substitution", LATER, ""),
        ("docking", LATER, "bypass"),
        ("disabled", LATER, "switched off"),
        ("robot-namespace", "Jazzy", "Kilted, and 1.5 would not start"),
    ],
)
def test_a_valid_file_has_only_notes(name, releases, note):
    [setup] = case(name)
    assert (setup.releases, serious(setup), [*setup.lidars.values()]) == (releases, [], ["scan"])
    assert note in " ".join(map(str, setup.findings))


def test_a_named_release_must_load_the_file():
    assert "would not start" in serious(*case("robot-namespace", nav2="kilted"))[0][1]
    assert "flat list" in serious(*case("base", nav2="humble"))[0][1]
    with pytest.raises(InputError, match=r"'iron'.*jazzy"):
        case("base", nav2="iron")


def test_what_the_bringup_delivers_is_what_is_simulated():
    assert case("wildcard-last")[0].smoother.max_velocity[0] == 1.0
    assert case("smoother-typo")[0].smoother.max_velocity[0] == 0.5
    assert case("humble-approach-points")[0].monitor.zones[0].shapes[0].reach < 0.12
    backs = {
        each.releases: each.monitor.zones[0].shape_for((-0.5, 0, 0)) for each in case("holonomic-kilted")
    }
    assert backs["Jazzy 1.3.0 to 1.3.11, and Kilted"] is None
    assert backs["Jazzy 1.3.12 to 1.3.13, and 1.5"].name == "Stop.back"


def test_an_unknown_value_and_a_missing_costmap_are_conditional(read):
    approach = BASE.replace('"stop"', '"approach"').replace('points: "', 'polygon_pub_topic: "')
    for text in (BASE + "    source_timeout: $(var timeout)\n", approach):
        assert [level for level, _ in serious(*read(text))] == ["conditional"]


def test_stamps_follow_each_releases_default(read):
    setups = read(BASE + "    enable_stamped_cmd_vel: true\n")
    assert {each.releases: len(serious(each)) for each in setups} == {"Jazzy": 1, "Kilted, and 1.5": 0}


def test_only_the_newest_release_counts_commands_excludes_points_and_can_be_switched_off(read):
    old, new = read(BASE + "      trigger_consecutive_points: 2\n      release_consecutive_points: 3\n")
    hits = [1, 0, 1, 1, 0, 0, 1, 0, 0, 0]
    for setup, stops in ((old, hits), (new, [0, 0, 0, 1, 1, 1, 1, 1, 1, 0])):
        assert [setup.monitor.filter(AHEAD, [(1, 0)] * hit) == STANDSTILL for hit in hits] == stops
    masked = "    scan: {exclusion_zones: [Mast]}\n    Mast: {enabled: true, type: circle, radius: 0.5}\n"
    old, new = read(BASE + masked)
    assert new.monitor.kept("scan", np.array([[0.5, 0.51]], complex)).tolist() == [[False, True]]
    sent = [each.monitor.filter_sources(AHEAD, {"scan": np.array([0.4 + 0j])}) for each in (old, new)]
    assert sent == [STANDSTILL, AHEAD]
    assert [len(each.monitor.zones) for each in read(BASE + "    enabled: false\n")] == [1, 0]


def test_early_releases_limit_speed_and_turn_apart(read):
    sent = [each.monitor.filter((1, 0, 2), [(1, 0)]) for each in read(BASE.replace('"stop"', '"limit"'))]
    assert sent == [(0.5, 0, 0.5), (0.25, 0, 0.5)]


def test_humble_drives_on_without_a_scan_and_has_its_own_spelling():
    [humble], [later] = case("humble-needs-fix"), case("base")
    sent = [Nav2Chain(each, AHEAD).step(0, AHEAD, STANDSTILL, AHEAD, {}) for each in (humble, later)]
    assert sent == [AHEAD, STANDSTILL]
    changes = {"Z.points": [(1, 2), (3, 4)], "Z.min_points": 1}
    assert humble.spelled(changes) == {"Z.points": [1.0, 2.0, 3.0, 4.0], "Z.max_points": 0}
    assert later.spelled(changes) == {"Z.points": "[[1.0, 2.0], [3.0, 4.0]]", "Z.min_points": 1}


def test_nav2s_own_file_has_only_notes(shared_data):
    assert not serious(*Nav2Setup.read_all(shared_data / "nav2/nav2_params.yaml", ["scan"]))


def test_values_are_read_and_written_with_pyyamls_types():
    texts = "5e-1 5.0e-1 5.0e1 1e+3 .5 -.5 1. 010 09 0x1F 1_000 1:30 y n yes Off ~ .inf -.inf _ +1"
    for text in texts.split():
        [[read]] = (
            keys.values()
            for keys in ParameterFile(f"a: {{ros__parameters: {{b: {text} }}}}").sections.values()
        )
        assert repr(read) == repr(yaml.safe_load(f"b: {text}")["b"]), text
    shared = [1e-5, 1e20]
    values = {"a": shared, "b": shared, "c": texts.split()}
    assert yaml.safe_load(dumped := ParameterFile.dump(values)) == values and "&" not in dumped


def test_a_change_keeps_comments_and_reaches_nested_and_dotted_names():
    text = "a:\n  ros__parameters:\n    Z: {r: 1.0}  # near\n    Z.s: 2.0  # far\n"
    changed = ParameterFile(text).changed(
        node := PurePosixPath("/a"), {"Z.r": 3.0, "Z.s": 4.0, "Y.t": [1e-5]}
    )
    assert changed.parameters(node) == {"Z.r": 3.0, "Z.s": 4.0, "Y.t": [1e-5]}
    assert "# near" in changed.text and "# far" in changed.text
