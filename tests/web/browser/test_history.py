from uuid import uuid4

import polars as pl
from playwright.sync_api import expect
from web.browser.acts import answer, press, saved, shown

import queryforest as qf

HOSTILE = "<img src=x>"
BOATS = pl.DataFrame({"home": ["a boat", "a boat (1980)"]})


def give(server, person, labels, note=None, review=False):
    answers = [{"row": row, "label": label, "note": note} for row, label in labels.items()]
    change = {"key": uuid4().hex, "project": server.get("project")["key"], "person": person, "review": review}
    server.call("POST", "labels", json=change | {"answers": answers})


def test_labels_are_paged_searched_and_corrected_by_keyboard(serve, visit, accessible, loans):
    server = serve(loans, classes=["no", "yes"], id_column="loan")
    page = visit(server, "history")
    expect(page.get_by_role("heading", name="No labels yet")).to_be_visible()
    give(server, "Bo", dict.fromkeys(range(60), "no"))
    give(server, "Cy", {70: "no"}, HOSTILE)

    page.reload()
    lines = page.locator(".entries tbody tr")
    expect(lines).to_have_count(50)
    expect(lines.first.locator(".remark")).to_have_text(HOSTILE)
    accessible(page)
    page.get_by_role("button", name="Older").press("Enter")
    expect(page.locator(".heading p")).to_have_text("51 to 61 of 61 answers")
    page.get_by_role("button", name="Correct loan L003").press("Enter")
    expect(page.get_by_role("dialog")).to_be_visible()
    press(page, "2")
    expect(lines.nth(7).locator("th, .chip")).to_have_text(["L003", "yes"])
    expect(lines.nth(7).get_by_role("button").first).to_be_focused()
    page.get_by_label("Person").select_option("Cy")
    expect(lines.locator("th")).to_have_text(["L070"])
    page.get_by_label("Person").select_option("")

    page.locator("main").focus()
    press(page, "/", *"l042")
    expect(lines.locator("th")).to_have_text(["L042"])
    press(page, "Escape", "ArrowDown", "Enter")
    expect(page.get_by_role("dialog", name="loan L042")).to_contain_text("Now no by Bo")
    press(page, "2")
    expect(lines.locator(".chip")).to_have_text(["yes"])
    expect(lines.get_by_role("button").first).to_be_focused()
    assert saved(page, server)[42] == ("yes", None)
    assert len(qf.Project.open(server.folder).history()) == 63


def test_rows_are_found_by_content_notes_are_kept_and_any_change_is_undone(serve, visit, accessible, loans):
    server = serve(loans.with_columns(home=pl.lit("rent")).update(BOATS), classes=["no", "yes"], id_column="loan")
    give(server, "Bo", {0: "no", 1: "no", 2: None}, note="ask Cy")
    give(server, "Cy", dict.fromkeys(range(10, 58), "yes"))
    page = visit(server, "progress")
    page.route("**/history?*", lambda route: route.abort())
    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("heading", name="The history cannot be shown")).to_be_visible()
    page.unroute("**/history?*")
    lines, dialog = page.locator(".entries tbody tr"), page.get_by_role("dialog")
    expect(lines).to_have_count(50)

    page.get_by_role("button", name="Older").click()
    page.get_by_role("button", name="Undo loan L000").click()
    expect(dialog.locator("tbody tr").first).to_have_text("L000no Bono answer")
    accessible(page)
    page.get_by_role("button", name="Undo 3 answers").click()
    expect(page.locator(".heading p")).to_have_text("48 answers")
    expect(lines).to_have_count(48)
    press(page, "u")
    expect(page.locator("#undone")).to_contain_text("3 answers brought back")
    page.get_by_label("Show").select_option("Skipped rows")
    expect(lines.locator("th")).to_have_text(["L002"])
    page.get_by_label("Show").select_option("")
    page.get_by_label("Search").fill("BOAT (1")
    expect(lines.locator("mark")).to_have_text(["boat", "(1"])

    correct = page.get_by_role("button", name="Correct loan L001")
    correct.click()
    expect(dialog.get_by_label("Note")).to_have_value("ask Cy")
    dialog.get_by_label("Note").fill("Cy agrees")
    dialog.get_by_role("button", name="Not now").click()
    expect(page.locator("#saving")).to_have_text("1 draft")
    assert server.get("history", row=1)["entries"][0]["label"] == "no"
    correct.click()
    expect(dialog.get_by_label("Note")).to_have_value("Cy agrees")
    press(page, "2")
    assert saved(page, server)[1] == ("yes", "Cy agrees")
    page.get_by_label("Show").select_option("Every change")
    expect(lines.locator(".given")).to_have_text(["yes", "noreplaced by a later answer"])


def test_a_change_that_rests_on_an_old_view_waits_for_a_choice(serve, visit, accessible, loans):
    server = serve(loans, classes=["no", "yes"], id_column="loan")
    page = visit(server)
    notice, row = page.locator("#notices"), shown(page)
    give(server, "Ada", {row: "no"})
    press(page, "2")
    expect(notice).to_contain_text("yours is yes. Elsewhere under your name it got no")
    accessible(page)
    notice.get_by_role("button", name="Keep the other").click()
    assert saved(page, server) == {row: ("no", None)}

    page.get_by_role("link", name="History").click()
    page.get_by_role("button", name="Correct").click()
    page.get_by_role("dialog").get_by_label("Note").fill("late twice")
    give(server, "Bo", {row: "no"}, review=True)
    press(page, "Enter", "2")
    expect(notice).to_contain_text("Bo gave it no")
    assert page.locator("#undone").text_content() == ""
    notice.get_by_role("button", name="Use mine").click()
    assert saved(page, server) == {row: ("yes", "late twice")}

    page.get_by_role("link", name="Progress").click()
    team = server.get("project")["team"]
    page.get_by_label("Minutes").fill("5")
    expect(page.locator("#saving")).to_have_text("1 draft")
    server.call("PUT", "team", json=team | {"audit_share": 0.25})
    page.reload()
    page.get_by_label("Minutes").press("Enter")
    expect(page.locator(".team .choice")).to_contain_text("They are now 25% audit rows")
    assert server.get("project")["team"]["lease_minutes"] == 30
    expect(page.locator(".to-review")).to_contain_text("looks for doubtful labels once it has 20 training labels")
    accessible(page)
    page.get_by_role("button", name="Use mine").click()
    expect(page.locator(".outcome")).to_contain_text("Saved.")
    assert server.get("project")["team"] == team | {"lease_minutes": 5}


def test_a_label_that_awaits_a_second_opinion_is_shown_to_its_author_under_any_case_of_the_name(serve, visit, loans):
    server = serve(loans, classes=["no", "yes"], id_column="loan")
    server.call("PUT", "team", json=server.get("project")["team"] | {"double_share": 1.0})
    page = visit(server, person="Ada")
    answer(page, "1")
    saved(page, server)

    page = visit(server, "history", person="Bo")
    page.get_by_label("Person").select_option("Ada")
    expect(page.locator(".heading p")).to_have_text("0 answers, and 1 hidden until a second opinion is in")
    page.get_by_role("link", name="Progress").click()
    expect(page.locator(".to-review")).to_contain_text("1 row is hidden until a second opinion is in")
    page.get_by_role("link", name="History").click()
    page.locator("#person").click()
    page.keyboard.type("ADA\n")
    expect(page.locator("#person")).to_have_text("Ada")
    expect(page.locator(".entries .chip")).to_have_text(["no"])
