from playwright.sync_api import expect
from web.browser.acts import answer, press, saved

import queryforest as qf

HOSTILE = "<img src=x>"


def test_labels_are_paged_searched_and_corrected_by_keyboard(serve, visit, accessible, loans):
    server = serve(loans, classes=["no", "yes"], id_column="loan")
    page = visit(server, "history")
    expect(page.get_by_role("heading", name="No labels yet")).to_be_visible()
    key = server.get("project")["key"]
    for person, rows, note in (("Bo", range(60), None), ("Cy", [70], HOSTILE)):
        answers = [{"row": row, "label": "no", "note": note} for row in rows]
        server.call("POST", "labels", json={"key": person, "project": key, "person": person, "answers": answers})

    page.reload()
    lines = page.locator(".entries tbody tr")
    expect(lines).to_have_count(50)
    expect(lines.first.locator(".remark")).to_have_text(HOSTILE)
    accessible(page)
    page.get_by_role("button", name="Older").press("Enter")
    expect(page.locator(".heading p")).to_have_text("51 to 61 of 61 answers")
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
    expect(lines.get_by_role("button")).to_be_focused()
    assert saved(page, server)[42] == ("yes", None)
    assert len(qf.Project.open(server.folder).history()) == 62


def test_a_label_that_awaits_a_second_opinion_is_shown_to_its_author_under_any_case_of_the_name(serve, visit, loans):
    server = serve(loans, classes=["no", "yes"], id_column="loan")
    server.call("PUT", "team", json=server.get("project")["team"] | {"double_share": 1.0})
    page = visit(server, person="Ada")
    answer(page, "1")
    saved(page, server)

    page = visit(server, "history", person="Bo")
    page.get_by_label("Person").select_option("Ada")
    expect(page.locator(".heading p")).to_have_text("0 answers, and 1 hidden until a second opinion is in")
    page.locator("#person").click()
    page.keyboard.type("ADA\n")
    expect(page.locator("#person")).to_have_text("Ada")
    expect(page.locator(".entries .chip")).to_have_text(["no"])
