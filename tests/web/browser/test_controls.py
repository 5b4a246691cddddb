import polars as pl
from playwright.sync_api import expect
from web.browser.acts import answer, press, saved, shown
from web.browser.test_grid import batch


def test_tags_are_switched_and_confirmed_in_label_grid_and_dialog(serve, visit, accessible, loans):
    server = serve(loans, "topics", task="tags", id_column="loan")
    page = visit(server)
    first = answer(page, "Enter", "/", *"card", "Enter", "/", *"fees", "Enter", "/", *"a;b", "Enter")
    expect(page.get_by_role("option")).to_have_text("Add one tag at a time")
    answer(page, "Escape", "/", *"loan", "Enter", "1")
    expect(page.locator("[aria-pressed=true] bdi")).to_have_text(["fees", "loan"])
    accessible(page)
    page.reload()
    expect(page.locator("[aria-pressed=true] bdi")).to_have_text(["fees", "loan"])
    assert answer(page, "Enter", "Enter") == first
    answer(page, "/", *"card", "Enter", "3")
    second = answer(page, "-")
    third = shown(page)
    page.get_by_role("button", name="card").click()
    press(page, "Enter")
    given = {first: ("fees;loan", None), second: ("none", None), third: ("card", None)}
    assert saved(page, server) == given
    expect(page.locator(".latest .chip")).to_have_text(["card", "no tag", "fees", "loan"])

    press(page, "Shift+G")
    rows = batch(page)
    press(page, "3", "1", "Enter", "2", "ArrowDown", "-", "v", "3", "2", "Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    accessible(page)
    press(page, "Shift+Enter")
    given |= {row: (tags, None) for row, tags in zip(rows, ["card;fees", "loan", "none", "card;loan"], strict=False)}
    assert saved(page, server) == given


def test_a_number_is_read_by_the_tables_decimal_mark_or_asked_about(serve, visit, accessible, loans, tmp_path):
    loans.write_csv(tmp_path / "loans.csv", separator=";", decimal_comma=True)
    server = serve(tmp_path / "loans.csv", "worth", task="regression", id_column="loan")
    page = visit(server)
    meant = {"1,250": "1.25", "1.250,5": "1250.5", "1.5": "1.5", "0.125": "0.125", "-1 250 000": "-1250000"}
    given = {answer(page, *typed, "Enter"): (label, None) for typed, label in meant.items()}
    asked = answer(page, *"1.250", "Enter")
    expect(page.locator(".fault")).to_have_text("Do you mean 1250 or 1,25?")
    accessible(page)
    page.get_by_role("button", name="1250").click()
    assert saved(page, server) == given | {asked: ("1250", None)}

    press(page, "u", "u")  # Typing and saving were one step.
    expect(page.get_by_label("worth", exact=True)).to_have_value("-1250000")


def test_groups_costs_and_the_count_are_shown_also_on_a_phone(serve, visit, accessible, loans):
    table = loans.with_columns(fee=pl.col("debt") + 0.5)
    server = serve(table, classes=["no", "yes"], id_column="loan", group_column="home", cost_column="fee")
    page = visit(server, viewport={"width": 390, "height": 700})
    row = shown(page)
    expect(page.locator("h1 .fact")).to_have_text([f"Group {table['home'][row]}", f"Cost {table['fee'][row]}"])
    answer(page, "1")
    expect(page.locator(".spent")).to_have_text(f"{table['fee'][row]} spent")
    expect(page.locator(".total")).to_be_in_viewport()
    press(page, "Shift+G")
    rows = batch(page)
    sums = f"1 of 300 rows labelled · {table['fee'][row]} spent · this batch costs {table['fee'][rows].sum():,g}"
    expect(page.locator(".grid-sums")).to_have_text(sums)
    facts = [str(cell) for each in table[rows, ["home", "fee"]].rows() for cell in each]
    expect(page.locator("td.fact")).to_have_text(facts)
    accessible(page)
