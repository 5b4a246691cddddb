import polars as pl
from playwright.sync_api import expect
from web.browser.acts import answer, press, saved


def choose(page, name, text):
    page.get_by_label("File", exact=True).set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    )


def test_a_project_is_made_of_a_file_as_it_was_corrected(serve, visit, accessible, loans):
    server = serve()
    page = visit(server)
    expect(page.get_by_label("File", exact=True)).to_be_focused()
    table = loans.with_columns(late=pl.Series(["no", "yes", "no"] + [None] * 297))
    choose(page, "loans.csv", table.write_csv(separator=";"))
    expect(page.locator(".summary")).to_have_text("300 rows and 5 columns.")
    page.get_by_label("Kind of debt").select_option("nominal")
    expect(page.locator("tr", has_text="debt")).to_contain_text("as asked")
    page.get_by_label("Use income").uncheck()
    page.get_by_label("Rows are named by").select_option("loan")
    page.get_by_label("Target").fill("late")
    press(page, "Tab")
    expect(page.get_by_label("Classes")).to_have_value("no\nyes")
    page.get_by_label("Classes").fill("no\nyes\n\nunclear\n")
    accessible(page)
    page.get_by_role("button", name="Begin").press("Enter")

    expect(page.locator(".sheet").or_(page.get_by_role("button", name="Go on"))).to_be_visible()
    press(page, "Enter")
    row = answer(page, "3")
    assert saved(page, server)[row] == ("unclear", None)
    assert server.get("project")["id_name"] == "loan"
    inputs = {each["name"]: each["kind"] for each in server.get("columns")["columns"] if each["input"]}
    assert inputs == {"debt": "nominal", "home": "nominal"}
    assert server.get("project")["labelled"] == 4


def test_an_ambiguous_file_names_the_cause_and_an_option_settles_it(serve, visit, accessible):
    page = visit(serve())
    choose(page, "days.csv", "day,size\n" + "".join(f"0{n % 9 + 1}/0{n % 7 + 1}/2024,{n % 5}\n" for n in range(40)))
    expect(page.locator(".refusal").filter(has_text="day")).to_have_count(1)
    expect(page.get_by_role("button", name="Begin")).to_be_disabled()
    accessible(page)
    page.get_by_label("Dates").select_option("dmy")
    expect(page.locator("tr", has_text="2024-02-02")).to_be_visible()
    expect(page.locator(".refusal:visible")).to_have_count(0)
    expect(page.get_by_role("button", name="Begin")).to_be_enabled()
