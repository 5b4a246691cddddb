import polars as pl
from playwright.sync_api import expect
from web.browser.acts import press, saved

import queryforest as qf

HOSTILE = "<img src=x> fraud"


def test_rows_are_found_labelled_together_undone_and_made_a_hint(serve, visit, accessible, loans):
    remarks = [HOSTILE if row in (20, 40, 60) else "paid" if row % 2 else "called" for row in range(300)]
    table = loans.with_columns(remark=pl.Series(remarks))
    server = serve(table, classes=["no", "yes"], id_column="loan")
    page = visit(server, "explore")
    lines, status = page.locator(".explore tbody tr"), page.locator(".explore .heading p")
    expect(lines).to_have_count(50)
    page.get_by_role("button", name="Show more rows").click()
    expect(status).to_have_text("The first 100 rows")
    press(page, "/", *"FRAUD")
    expect(lines.locator("th")).to_have_text(["L020", "L040", "L060"])
    expect(lines.first).to_contain_text(HOSTILE)
    expect(lines.locator("mark")).to_have_text(["fraud"] * 3)

    page.get_by_label("Choose all rows").check()
    page.locator(".explore .dock").get_by_role("button", name="yes").click()
    asking = page.get_by_role("dialog", name="Label 3 rows at once?")
    expect(asking.locator("tbody th")).to_have_text(["L020", "L040", "L060"])
    assert saved(page, server) == {}
    asking.get_by_role("button", name="Label 3 rows").click()
    expect(lines.locator(".given .chip")).to_have_text(["yes"] * 3)
    assert saved(page, server) == dict.fromkeys((20, 40, 60), ("yes", None))
    press(page, "u")
    expect(lines.locator(".given")).to_have_text(["yes draft"] * 3)
    expect(page.locator("#saving")).not_to_have_text("Saving…")
    assert server.get("project")["labelled"] == 0
    press(page, "Shift+U")
    assert len(saved(page, server)) == 3

    page.get_by_role("button", name="Add a condition").click()
    page.get_by_label("Column", exact=True).select_option("debt")
    page.get_by_label("Value").fill("lots")
    expect(page.locator(".explore > .fault")).to_contain_text('"lots" is no clear value for "debt"')
    page.get_by_label("Value").fill("-1")
    page.get_by_label("Include answered rows").check()
    page.reload()
    expect(status).to_have_text("3 rows found")
    accessible(page)
    page.get_by_role("button", name="Make a hint").click()
    page.get_by_label("tend to have").select_option("yes")
    page.get_by_role("button", name="Add the hint").click()
    page.get_by_role("button", name="Done").click()
    assert [each["condition"] for each in qf.Project.open(server.folder).hints()] == [
        "remark contains FRAUD and debt > -1"
    ]

    page.get_by_role("button", name="Find similar to loan L020").click()
    expect(page.get_by_label("Order")).to_have_value("alike")
    expect(status).to_have_text("The first 50 rows")
    first = lines.filter(has=page.locator("input:enabled")).first
    row = int(first.get_attribute("data-row"))
    first.locator(".opener").click()
    press(page, "1")
    assert saved(page, server)[row] == ("no", None)

    page.get_by_role("button", name="Clear the search").click()
    expect(status).to_have_text("The first 50 rows")
    page.get_by_label("Choose loan L001").check()
    page.get_by_label("Choose loan L002").check()
    server.call(
        "POST",
        "labels",
        json={
            "key": "k",
            "project": server.get("project")["key"],
            "person": "Bo",
            "answers": [{"row": 2, "label": "no"}],
        },
    )
    page.locator(".explore .dock").get_by_role("button", name="yes").click()
    page.get_by_role("button", name="Label 2 rows").click()
    expect(page.locator("#notices")).to_contain_text("Since the search, row L002")
    expect(lines.locator(".given .chip")).to_have_count(0)


def test_tags_and_numbers_are_given_to_many_rows(serve, visit, loans):
    server = serve(loans, task="tags", classes=["poor", "afloat"], id_column="loan")
    page = visit(server, "explore")
    for name in ("L001", "L002"):
        page.get_by_label(f"Choose loan {name}").check()
    press(page, "1", "2", "Enter")
    page.get_by_role("button", name="Label 2 rows").click()
    assert saved(page, server) == dict.fromkeys((1, 2), ("afloat;poor", None))

    server = serve(loans, task="regression", id_column="loan")
    page = visit(server, "explore")
    page.get_by_role("button", name="Add a condition").click()
    page.get_by_label("Column", exact=True).select_option("income")
    page.get_by_label("Value").fill("3,000")
    expect(page.locator(".explore > .fault")).to_have_text("Do you mean 3000 or 3? Type it that way.")
    page.get_by_label("Value").fill("3 000")
    rich = loans.with_row_index().filter(pl.col("income") > 3000)["index"].to_list()
    expect(page.locator(".explore .heading p")).to_have_text(f"{len(rich)} rows found")
    page.get_by_label("Choose all rows").check()
    page.locator(".explore input.number").fill("2.5")
    assert not saved(page, server, f"{len(rich)} drafts")
    press(page, "Enter")
    page.get_by_role("button", name=f"Label {len(rich)} rows").click()
    assert saved(page, server) == dict.fromkeys(rich, ("2.5", None))
