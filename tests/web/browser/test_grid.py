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
    press(page, "2", "s", "2", "ArrowUp", "x", "ArrowDown", "2", "u", "v")
    expect(page.get_by_role("dialog")).to_contain_text(loans["loan"][rows[3]])
    accessible(page)
    press(page, "n", *"odd", "Enter", "1")
    expect(page.locator("h1")).to_contain_text("3 of 20 answered")
    accessible(page)

    page.reload()
    assert batch(page) == rows
    assert saved(page, server) == {}
    press(page, "ArrowDown", "Shift+D", "Enter")
    rest = dict.fromkeys(rows[4:], ("no", None))
    assert saved(page, server) == {rows[0]: ("yes", None), rows[1]: (None, None), rows[3]: ("no", "odd"), **rest}
    assert set(batch(page)) & set(rows) == {rows[2]}

    press(page, "u")
    assert saved(page, server) == {}
    expect(page.locator("h1")).to_contain_text("19 of 20 answered")


def test_numbers_are_typed_down_a_batch_of_the_chosen_size(serve, visit, loans):
    server = serve(loans, "worth", task="regression", id_column="loan")
    page = visit(server, "grid")
    page.get_by_label("Rows in a batch").select_option("50")
    rows = batch(page, 50)
    page.locator(".batch tbody tr").nth(1).click()
    press(page, *"1.5", "Enter", *"7", "Enter", "ArrowUp", *"2.5", "Enter", *"3.5", "Shift+Enter")
    assert saved(page, server) == {rows[1]: ("1.5", None), rows[2]: ("2.5", None), rows[3]: ("3.5", None)}
