import polars as pl
from playwright.sync_api import expect
from web.browser.acts import answer, saved, shown

import queryforest as qf


def card(page, title):
    return page.locator(".settings > *").filter(has=page.get_by_role("heading", name=title, exact=True))


def save(page, title, button="Save", said="Saved."):
    card(page, title).get_by_role("button", name=button).click()
    expect(card(page, title).get_by_role("status").last).to_have_text(said)


def test_every_setting_is_changed_and_another_page_follows(serve, visit, accessible, loans, tmp_path):
    server = serve(loans, classes=["no", "yes", "maybe"], id_column="loan")
    page, other = visit(server, "settings"), visit(server, "label", "Bo")
    project = qf.Project.open(tmp_path / "project-0")
    row = answer(other, "3")
    saved(other, server)

    page.get_by_label("The guidelines").fill("<b>Late</b> means 30 days.")
    page.reload()
    expect(page.get_by_label("The guidelines")).to_have_value("<b>Late</b> means 30 days.")
    expect(page.locator("#saving")).to_have_text("1 draft")
    project.configure(guidelines="Ask Cy.")
    expect(page.locator(".overtaken blockquote")).to_have_text("Ask Cy.")
    expect(card(page, "Guidelines").get_by_role("button", name="Save")).to_be_disabled()
    page.get_by_role("button", name="Keep mine").click()
    save(page, "Guidelines")

    page.get_by_label("Name of yes").fill("late")
    page.get_by_label("Description of yes").fill("Paid after the date")
    page.get_by_label("Name of maybe").fill("no")
    page.get_by_role("button", name="Add a class").click()
    page.keyboard.type("lost")
    card(page, "Classes").get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("“maybe”, with 1 label, becomes part of “no”")
    page.get_by_role("button", name="Merge").click()
    expect(other.locator(".guidelines")).to_contain_text("<b>Late</b> means 30 days.latePaid after the date")
    expect(other.locator("#notices")).to_contain_text('2 now gives "late"')
    assert saved(other, server)[row] == ("no", None)
    assert project.classes_.tolist() == ["no", "late", "lost"]

    page.get_by_label("Rows where").fill("dept > 80")
    page.get_by_label("tend to be").select_option("late")
    page.get_by_role("button", name="Add the hint").click()
    expect(card(page, "Hints")).to_contain_text('"debt"')
    page.get_by_label("Rows where").fill("debt > 80")
    save(page, "Hints", "Add the hint", "Added.")
    expect(page.locator(".hints li")).to_contain_text(f"{(loans['debt'] > 80).sum()} rows")

    page.get_by_role("combobox", name="Goal").select_option("recall")
    page.get_by_label("Rows found").fill("90")
    page.get_by_label("The class to find").select_option("late")
    save(page, "Goal and strategy")
    page.get_by_label("Use income").uncheck()
    page.get_by_label("Kind of home").select_option("text")
    save(page, "Columns")
    expect(page.get_by_label("Text model").locator("option")).to_have_text(["None", "English"])
    settings = project.settings()
    assert (settings["goal"], settings["strategy_settings"]["wanted"]) == ({"recall": 0.9}, "late")
    assert (settings["ignore"], settings["kinds"]["home"]) == (["income"], "text")

    loans.tail(3).with_columns(loan=pl.Series(["L299", "A", "B"])).write_csv(tmp_path / "more.csv")
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "more.csv")
    save(page, "More rows", "Add the rows", "2 rows added.")
    expect(page.get_by_role("button", name="Start over")).to_be_disabled()
    expect(page.locator("#saving")).to_have_text("All saved")
    accessible(page)
    accessible(other)
    page.get_by_role("link", name="Grid").click()
    page.locator(".guidelines summary").click()
    page.get_by_role("link", name="Label").click()
    shown(page)
    expect(page.locator(".guidelines p")).to_be_hidden()


def test_a_project_without_labels_is_started_over_for_everyone(serve, visit, loans):
    server = serve(loans, id_column="loan")
    page, other = visit(server, "settings"), visit(server, "label", "Bo")
    shown(other)
    page.get_by_role("button", name="Start over").click()
    page.get_by_role("button", name="Delete the project").click()
    for each in (page, other):
        expect(each.get_by_role("heading", name="Start a project")).to_be_visible()


def test_the_costs_are_ticked_while_they_are_an_input(serve, visit, loans, tmp_path):
    page = visit(serve(loans, cost_column="income", kinds={"income": "numeric"}), "settings")
    expect(page.get_by_label("Use income")).to_be_checked()
    page.get_by_label("Use income").uncheck()
    save(page, "Columns")
    assert "income" not in qf.Project.open(tmp_path / "project-0").schema.input_columns
