"""Undo and Redo with a real mouse and a real clock, and the history's bound. Random presses test the rest."""

from built_lesson import code_of, paste, paste_code, press, settled, shown


def test_a_drag_a_held_key_and_a_run_are_one_step_each(visit):
    page = settled(visit("screen=fit", motion=True))
    codes = [code_of(page)]
    for handle in (page.get_by_label("Right end"), page.locator("#fit [type=range]").first) * 2:
        box = handle.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x - 9 * len(codes), y + 9, steps=3)
        page.mouse.up()
        codes.append(code_of(page))
    for _ in range(3):
        page.keyboard.down("ArrowRight")
    page.keyboard.up("ArrowRight")
    codes.append(code_of(page))
    press(page, "4 Descend")
    codes.append(code_of(page))
    press(page, "Run")
    page.wait_for_function("document.querySelector('#progress [data-show=steps]').textContent > 2")
    assert len(set(codes)) == len(codes)
    for code in reversed(codes):
        press(page, "Undo")
        assert code_of(page) == code
    press(page, *["Redo"] * len(codes))
    assert shown(page, "steps")[0] > 2


def test_a_code_is_undone_whole_after_a_reload(visit):
    page = visit("screen=fit&w=0.7&b=0.2", load=True)
    before = code_of(page)
    assert page.is_disabled("#undo")
    paste_code(page, "screen=recap&w=3&answers=0_1*1_0")
    page.reload()
    press(page, "Undo")
    assert code_of(page) == before


def test_a_long_history_is_bounded_and_keeps_rolls_that_were_cleared(visit):
    page = visit("screen=rolls", load=True)
    first = code_of(page)
    paste(page, "1\t30\n2\t61\n4\t118")
    rolls = code_of(page)
    press(page, "Clear")
    paste(page, f"1\t2\n3\t4\n{'long note ' * 4000}\t")
    page.evaluate(
        """() => {
            for (let edit = 0; edit < 40; edit++) {
                const box = Object.assign(document.querySelector("#grid [type=text]"), { value: edit });
                for (const type of ["input", "focusout"])
                    box.dispatchEvent(new Event(type, { bubbles: true }));
            }
        }"""
    )
    codes = [code_of(page)]
    page.reload()
    assert code_of(page) == codes[0]
    assert (
        5e5 < page.evaluate("Math.max(...Object.values(sessionStorage).map(({ length }) => length))") <= 1e6
    )
    codes += page.evaluate(
        """() => {
            const [undo, code, work] = document.querySelectorAll("#undo, #share-code, #share-work");
            const seen = [];
            while (!undo.disabled) {
                undo.click();
                work.dispatchEvent(new Event("input"));
                seen.push(code.value);
            }
            return seen;
        }"""
    )
    assert "grid%3Ainput%09roll%0A%09%0A%0A38%092" in codes[1]
    assert (codes[-2:], len(codes) < 40) == ([rolls, first], True)
