from xml.etree.ElementTree import fromstring

from brakelab.agent import run
from brakelab.worlds import load_world


def test_results_show_as_short_tables_in_which_text_stays_text():
    world = load_world("wet-floor", {"description": "<script>"})
    done = run(world, stops=100, episodes=20)
    for shown, words in [
        (world, "<script>"),
        (load_world("crossing"), "scene.people"),
        (done.model, "Not proven"),
        (done.evaluation, "safe is not proven"),
    ]:
        html = fromstring(shown._repr_html_())
        assert words in repr(shown) and words in "".join(html.itertext())
        assert len(repr(shown)) < 2000 and html.findall(".//td") and html.find(".//script") is None
    assert len(repr(done)) < 2000
