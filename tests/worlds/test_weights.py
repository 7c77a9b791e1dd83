import numpy as np
import pytest

from brakelab.worlds import WorldError, load_world, to_toml


def friction(text):
    return load_world("ice", [f"floor.friction={text}"])


def test_weights_draw_what_repeating_a_value_draws():
    shares = np.linspace(0, 1, 1001)
    weighted = friction("{choice=[0.8,0.2,0.5],weights=[5,1,2]}").floor.friction.quantile(shares)
    repeated = friction("{choice=[0.2,0.5,0.5,0.8,0.8,0.8,0.8,0.8]}").floor.friction.quantile(shares)
    assert weighted.tolist() == repeated.tolist()
    assert [np.sum(weighted == value) for value in (0.2, 0.5, 0.8)] == [125, 250, 626]


def test_weights_survive_saving(tmp_path):
    world = friction("{weights=[0.999,0.001],choice=[0.8,0.2]}")
    (tmp_path / "saved.toml").write_text(to_toml(world))
    law = load_world(tmp_path / "saved.toml").floor.friction
    assert law.quantile(np.array([0.0009, 0.0011])).tolist() == [0.2, 0.8]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{choice=[0.2,0.8],weights=[1]}", "each of the 2 values"),
        ("{choice=[0.2,0.8],weights=[]}", "each of the 2 values"),
        ("{choice=[0.2,0.8],weights=[1,0]}", "a weight must be"),
        ("{choice=[0.2,0.8],weights=[1,nan]}", "finite numbers"),
        ("{uniform=[0.2,0.8],weights=[1,1]}", "only a choice"),
        ("{weights=[1]}", "one distribution"),
    ],
)
def test_bad_weights_are_refused(text, words):
    with pytest.raises(WorldError, match=words):
        friction(text)
