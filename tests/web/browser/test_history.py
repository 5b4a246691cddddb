from playwright.sync_api import expect
from web.browser.acts import press, saved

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
