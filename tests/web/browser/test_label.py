import re

import numpy as np
import polars as pl
from playwright.sync_api import expect
from web.browser.acts import answer, saved, shown

HOSTILE = """<img src=x onerror="document.title='run'"><b>&amp;"""


def test_a_person_names_themselves_and_labels_skips_notes_and_undoes_by_keyboard(serve, visit, accessible, loans):
    server = serve(loans, classes=["no", "yes"], id_column="loan")
    page = visit(server, person=None)
    expect(page.get_by_label("Your name")).to_be_focused()
    accessible(page)
    page.keyboard.type("Zoë\n")

    first = shown(page)
    expect(page.locator("h1")).to_contain_text(f"loan {loans['loan'][first]}")
    expect(page.locator(".cell", has_text="debt").locator(".value")).to_have_text(str(loans["debt"][first]))
    answer(page, "1")
    second = answer(page, "s")
    third = answer(page, "n", *"us 1", "Enter", "2")
    answer(page, "u")
    assert shown(page) == third
    expect(page.get_by_label("Note", exact=True)).to_have_value("us 1")
    accessible(page)
    answer(page, "1")

    assert saved(page, server) == {first: ("no", None), second: (None, None), third: ("no", "us 1")}
    assert server.get("project")["people"] == ["Zoë"]

    answer(page, "?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    accessible(page)
    answer(page, "1", "Escape")
    page.keyboard.down("2")
    for _ in range(5):
        page.keyboard.down("2")  # A key that is held down answers once.
    assert len(saved(page, server)) == 4


def test_the_guess_is_shown_only_when_asked_for_and_never_on_an_audit_row(serve, visit, accessible, loans):
    known = pl.when(pl.col("debt") > 50).then(pl.lit("yes")).otherwise(pl.lit("no"))
    server = serve(loans.with_columns(late=pl.when(pl.col("loan") < "L100").then(known)), id_column="loan")
    team = server.get("project")["team"]
    server.call("PUT", "team", json=team | {"audit_share": 0})
    page = visit(server)
    row = shown(page)
    expect(page.locator(".aside")).to_be_empty()
    answer(page, "g")
    expect(page.locator(".aside .chip")).to_have_text(re.compile("^(yes|no)$"))
    expect(page.locator(".aside")).to_contain_text("debt")
    accessible(page)
    assert answer(page, "1") == row
    expect(page.locator(".aside")).to_be_empty()

    server.call("PUT", "team", json=team | {"audit_share": 0.9})
    page = visit(server, person="Bo")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    while shown(page) >= 0 and not page.locator("h1 .badge").count():
        answer(page, "s")
    answer(page, "g")
    expect(page.locator(".aside")).to_contain_text("its guess stays hidden")
    assert not [url for url in asked if "guess" in url]


def test_a_number_is_checked_and_letters_after_it_are_no_commands(serve, visit, accessible, loans):
    server = serve(loans, "worth", task="regression", id_column="loan")
    page = visit(server)
    first = answer(page, *"-12.5", "Enter")
    second = answer(page, *"1,5 us", "Enter")
    expect(page.locator(".fault")).to_contain_text("Type a number")
    assert shown(page) == second
    accessible(page)
    answer(page, "Control+a", *"1e3", "Enter")
    third = answer(page, "s")
    labels = {row: label and float(label) for row, (label, _) in saved(page, server).items()}
    assert labels == {first: -12.5, second: 1000, third: None}


def test_500_columns_and_200_classes_are_searched(serve, visit, accessible):
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(60, 500)).round(3))
    server = serve(table, "kind", classes=[f"kind {number}" for number in range(200)])
    page = visit(server)
    row = shown(page)
    expect(page.locator(".cell")).to_have_count(60)
    answer(page, "f", *"_499, _123", "Enter")
    expect(page.locator(".cell .value")).to_have_text([str(table[row, 123]), str(table[row, 499])])
    answer(page, "/", *"d 17")
    accessible(page)
    answer(page, "ArrowDown", "Enter")
    second = answer(page, "/", *"nothing", "Enter", "Escape", "3")
    assert saved(page, server) == {row: ("kind 170", None), second: ("kind 2", None)}

    answer(page, "f", "Backspace", "Enter", "m")
    expect(page.locator(".cell")).to_have_count(500)
    answer(page, "PageDown")
    expect(page.locator(".cell").first).not_to_be_in_viewport()
    expect(page.get_by_role("button", name="Skip")).to_be_in_viewport()


def test_users_text_stays_text_and_long_text_wraps_until_the_rows_run_out(serve, visit, accessible):
    long = f"{HOSTILE} {'word ' * 300}{'x' * 400}"
    server = serve(pl.DataFrame({HOSTILE: [f"{long}{n}" for n in range(3)], "size": [1, 2, 2]}), f"Kind of {HOSTILE}")
    page = visit(server, person=HOSTILE)
    row = shown(page)
    expect(page.locator(".cell.long .value")).to_have_text(f"{long}{row}")
    assert page.locator(".row-cells").evaluate("node => node.scrollWidth <= node.clientWidth + 1")
    answer(page, "/", *HOSTILE, "Enter")
    expect(page.locator("button.class bdi")).to_have_text([HOSTILE])
    accessible(page)
    page.keyboard.press("Shift+G")
    expect(page.locator("td.long")).to_have_count(2)
    expect(page.locator("main img, #tools img")).to_have_count(0)
    page.keyboard.press("Shift+L")
    answer(page, "1")
    answer(page, "1")
    expect(page.get_by_role("heading", name="Nothing left to label")).to_be_visible()
    expect(page.locator("main img, #tools img")).to_have_count(0)
    assert saved(page, server) == dict.fromkeys(range(3), (HOSTILE, None))
    accessible(page)
