from playwright.sync_api import expect
from web.browser.acts import answer, press, saved, shown


def rows_in_grid(page):
    lines = page.locator(".batch tbody tr")
    expect(lines).to_have_count(20)
    return lines.evaluate_all("lines => lines.map(line => Number(line.dataset.row))")


def test_undo_takes_back_the_last_thing_done_in_any_view_and_outlives_a_reload(serve, visit, accessible, loans):
    server = serve(loans, classes=["no", "yes"], id_column="loan")
    page = visit(server, "grid")
    notice, rows = page.locator("#undone"), rows_in_grid(page)
    press(page, *"2" * 20, "Enter", "Shift+L")
    assert len(saved(page, server)) == 20
    page.reload()
    answer(page, "u")
    expect(notice).to_contain_text("20 rows undone. The answers are kept as drafts.")
    assert saved(page, server, "20 drafts") == {}
    expect(page.locator(".aside")).to_have_text("Your draft is yes")
    assert shown(page) == rows[0]
    accessible(page)
    page.reload()
    answer(page, "Shift+U")
    expect(notice).to_contain_text("20 rows redone")
    assert saved(page, server) == dict.fromkeys(rows, ("yes", None))

    press(page, "Shift+G")
    more = rows_in_grid(page)
    press(page, *"111", "Shift+H")
    expect(page.locator(".history")).to_be_visible()
    press(page, "Shift+G")
    rows_in_grid(page)
    press(page, "u")
    expect(notice).to_contain_text(f"Draft undone: loan {loans['loan'][more[2]]}, no.")
    assert saved(page, server, "2 drafts") == dict.fromkeys(rows, ("yes", None))

    press(page, "Shift+H")
    page.get_by_role("button", name=f"Correct loan {loans['loan'][rows[5]]}").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    press(page, "1")
    expect(notice.get_by_role("button", name="Undo")).to_be_visible()
    assert saved(page, server, "2 drafts")[rows[5]] == ("no", None)
    press(page, "Shift+L")
    assert answer(page, "Control+z") == more[0]
    expect(notice).to_contain_text("Correction undone")
    assert saved(page, server, "3 drafts") == dict.fromkeys(rows, ("yes", None))

    page.get_by_role("button", name="3 drafts").click()
    accessible(page)
    page.get_by_role("button", name="Discard all").click()
    assert len(saved(page, server)) == 20
    expect(page.locator(".aside")).to_be_empty()
    press(page, "u")
    expect(page.locator(".aside")).to_have_text("Your draft is no")


def test_what_was_typed_outlasts_a_reload_and_a_lease_and_a_double_click_labels_once(serve, visit, loans):
    server = serve(loans, classes=["no", "yes"], id_column="loan")
    page = visit(server)
    first = shown(page)
    page.locator("button.class", has_text="yes").dblclick()
    assert saved(page, server) == {first: ("yes", None)}

    noted = answer(page, "n", *"ask Bo", "Enter", "u")
    expect(page.get_by_label("Note", exact=True)).to_have_value("")
    press(page, "Shift+U", "Shift+G")
    rows = rows_in_grid(page)
    press(page, "ArrowDown", "1", "2")
    expect(page.locator("#saving")).to_have_text("3 drafts")

    page.goto("about:blank")
    server.call("POST", "release", json={"person": "Ada"})  # as when the lease ends
    taken = {"key": "k", "project": server.get("project")["key"], "person": "Bo"}
    server.call("POST", "labels", json=taken | {"answers": [{"row": rows[2], "label": "yes"}]})
    page.goto(server.url)
    expect(page.locator("#notices")).to_contain_text("1 draft not saved")
    press(page, "Shift+G")
    assert set(rows_in_grid(page)[:2]) == {noted, rows[1]}
    page.get_by_role("button", name="Show drafts").click()
    page.get_by_role("button", name=f"Discard loan {loans['loan'][rows[2]]}").click()
    page.get_by_role("button", name="Save 1 row").last.click()
    press(page, "Escape", "Shift+L")
    expect(page.get_by_label("Note", exact=True)).to_have_value("ask Bo")
    answer(page, "1")
    assert saved(page, server) == {
        first: ("yes", None),
        noted: ("no", "ask Bo"),
        rows[1]: ("no", None),
        rows[2]: ("yes", None),
    }
    expect(page.locator("#notices")).to_be_empty()

    sizes = page.evaluate("""async () => {
        const { editDrafts } = await import("./static/drafts.js");
        return [1, 5000].map((length) => {
            for (let n = 0; n < 300; n++) editDrafts([[{ row: 0, id: "L000" }, { note: n + "x".repeat(length) }]]);
            return [localStorage.length, Object.values(localStorage).join("").length];
        });
    }""")
    assert all(items < 220 and characters < 520_000 for items, characters in sizes)
