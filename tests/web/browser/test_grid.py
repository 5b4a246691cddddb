import numpy as np
import polars as pl
from playwright.sync_api import expect
from web.browser.acts import press, saved


def batch(page, size=20):
    lines = page.locator(".batch tbody tr")
    expect(lines).to_have_count(size)
    return lines.evaluate_all("lines => lines.map(line => Number(line.dataset.row))")


def test_a_batch_is_drafted_by_keyboard_kept_over_a_reload_and_saved_as_one_change(serve, visit, accessible, loans):
    server = serve(loans, classes=["no", "yes"], id_column="loan")
    page = visit(server, "grid")
    rows = batch(page)
    expect(page.locator(".batch .id bdi")).to_have_text(loans["loan"][rows].to_list())
    expect(page.get_by_role("columnheader", name="loan")).to_have_count(1)
    press(page, "2", "s", "2", "ArrowUp", "x", "ArrowDown", "2", "u", "v")
    expect(page.get_by_role("dialog")).to_contain_text(loans["loan"][rows[3]])
    accessible(page)
    press(page, "n", *"odd", "Enter", "1")
    expect(page.locator("h1")).to_contain_text("3 of 20 answered")
    accessible(page)

    page.reload()
    assert batch(page) == rows
    assert saved(page, server, "3 drafts") == {}
    press(page, "ArrowDown", "Shift+D", "Enter")
    rest = dict.fromkeys(rows[4:], ("no", None))
    assert saved(page, server) == {rows[0]: ("yes", None), rows[1]: (None, None), rows[3]: ("no", "odd"), **rest}
    assert set(batch(page)) & set(rows) == {rows[2]}

    press(page, "u")
    assert saved(page, server, "19 drafts") == {}
    expect(page.locator("h1")).to_contain_text("19 of 20 answered")


def test_numbers_are_typed_down_a_batch_of_the_chosen_size(serve, visit, loans):
    server = serve(loans, "worth", task="regression", id_column="loan")
    page = visit(server, "grid")
    page.get_by_label("Rows in a batch").select_option("50")
    rows = batch(page, 50)
    expect(page.get_by_label("worth", exact=True)).to_be_focused()
    press(page, *"10", "ArrowDown", *"20", "ArrowDown", *"7", "Enter", "ArrowUp", *"2.5", "Enter")
    press(page, "n", *"see 2nd", "Enter", *"4 kg", "ArrowDown")
    expect(page.locator(".answers .fault")).to_contain_text("Type a number")
    page.reload()
    assert batch(page, 50) == rows
    expect(page.get_by_label("worth", exact=True)).to_have_value("4 kg")
    press(page, *"4", "ArrowDown", "ArrowDown", *"3.5", "Shift+D", "Shift+Enter")
    typed = {rows[0]: ("10", None), rows[1]: ("20", None), rows[2]: ("2.5", None), rows[3]: ("4", "see 2nd")}
    assert saved(page, server) == typed | dict.fromkeys(rows[5:], ("3.5", None))


def test_500_columns_are_shown_a_stretch_at_a_time_and_a_note_gives_no_commands(serve, visit):
    server = serve(pl.DataFrame(np.random.default_rng(0).normal(size=(30, 500)).round(2)), classes=["no", "yes"])
    page = visit(server, "grid")
    rows = batch(page)
    press(page, "n", *"see 2nd", "Enter", "1", "Enter")
    assert saved(page, server) == {rows[0]: ("no", "see 2nd")}
    seen = set()
    for _ in range(9):
        press(page, "m")
        names = page.locator(".batch th.figure").all_inner_texts()
        assert len(names) <= 60
        seen.update(names)
    assert len(seen) == 500
