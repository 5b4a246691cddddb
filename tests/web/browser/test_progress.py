import polars as pl
from playwright.sync_api import expect
from web.browser.acts import press, saved


def test_a_doubted_label_is_reviewed_and_the_figures_follow(serve, visit, accessible, loans):
    truth = ["yes" if debt > 50 else "no" for debt in loans["debt"]]
    wrong = int(loans["debt"][:120].arg_max())
    known = [("no" if row == wrong else label) if row < 120 else None for row, label in enumerate(truth)]
    server = serve(loans.with_columns(late=pl.Series(known)), classes=["no", "yes"], id_column="loan")
    page = visit(server, "progress")
    review = page.get_by_role("button", name=f"Review loan {loans['loan'][wrong]}")
    expect(review).to_be_visible()
    expect(page.locator(".qf-report .advice")).to_be_visible()
    accessible(page)
    in_rules, in_list = (page.locator(place, has_text="yes").first for place in (".answer", ".reviews .chip"))
    expect(in_rules).to_have_css("color", in_list.evaluate("chip => getComputedStyle(chip).color"))

    review.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("the model expects yes")
    press(page, "2")
    expect(review).to_have_count(0)
    saved(page, server)
    answers = [{"row": 200, "label": truth[200]}]
    server.call(
        "POST", "labels", json={"key": "k", "project": server.get("project")["key"], "person": "Bo", "answers": answers}
    )
    expect(page.locator(".qf-report .counts dd").first).to_have_text("121")


def test_the_shares_are_set_in_percent(serve, visit, loans):
    server = serve(loans, id_column="loan")
    page = visit(server, "progress")
    page.get_by_label("Audit rows").fill("25")
    page.get_by_label("Rows for two people").fill("7.5")
    page.get_by_label("Minutes").fill("5")
    press(page, "Enter")
    expect(page.locator(".outcome")).to_contain_text("Saved.")
    assert server.get("project")["team"] == {"audit_share": 0.25, "double_share": 0.075, "lease_minutes": 5}
