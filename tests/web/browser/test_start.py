import io

import polars as pl
import xlsxwriter
from playwright.sync_api import expect
from web.browser.acts import answer, press, saved

import queryforest as qf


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
    page.get_by_label("Target").fill("ltae")
    press(page, "Enter")
    expect(page.locator(".target-state")).to_contain_text("New column.")
    expect(page.locator(".target-state")).to_be_in_viewport()
    accessible(page)
    page.get_by_role("button", name='Use "late" instead').click()
    expect(page.locator(".target-state")).to_contain_text("3 labels found")
    expect(page.get_by_label("Classes")).to_have_value("no\nyes")
    page.get_by_label("Classes").fill("no\nyes\n\nunclear\n")

    other = visit(server)
    choose(other, "loans.csv", "a,b\n1,2\n3,4\n")
    expect(other.locator(".summary")).to_have_text("2 rows and 2 columns.")
    page.reload()
    expect(page.locator(".chosen")).to_have_text("Chosen: loans.csv")
    expect(page.get_by_role("button", name="Begin")).to_be_enabled()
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


def test_a_repaired_file_is_read_and_the_options_mend_what_the_notes_name(serve, visit, tmp_path):
    page, file = visit(serve()), tmp_path / "visits.csv"
    lines = [
        f"17.02.{40 + n};{'Łódź' if n % 2 else 'Wrocław'};{n}.5;{chr(34) if n in (3, 9) else 'x'}\n" for n in range(20)
    ]
    for text in ("born;city\n", "".join(lines)):
        file.write_text(text, "cp1250")
        page.get_by_label("File", exact=True).set_input_files(file)
        expect(page.locator(".step").nth(1)).to_contain_text("no rows" if len(text) < 20 else "4 columns")
    assert page.get_by_label("File", exact=True).input_value() == ""  # Or a browser would report no change.
    page.get_by_label("Quotes").select_option("none")
    for name, typed in {"Header lines": "none", "Encoding": "cp1250", "Two-digit years": "2026"}.items():
        page.get_by_label(name).fill(typed)
        press(page, "Tab")
    expect(page.locator(".read-columns")).to_contain_text("1940-02-17")
    expect(page.locator(".read-columns")).to_contain_text("Łódź")
    expect(page.locator(".summary")).to_have_text("20 rows and 4 columns.")
    expect(page.locator(".notes")).to_be_hidden()


def test_another_sheet_drops_the_choices_that_it_has_no_columns_for(serve, visit, accessible, loans):
    tests = pl.DataFrame({"patient": [f"P{n // 3}" for n in range(60)], "price": [5, 9] * 30, "age": [30, 40, 50] * 20})
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        loans.write_excel(book, "Loans")
        tests.with_columns(signs=pl.Series(["a;b", "b", "none"] + [None] * 57)).write_excel(book, "Tests")
    page = visit(server := serve())
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "two.xlsx", "mimeType": "", "buffer": buffer.getvalue()}
    )
    page.get_by_label("Sheet").select_option("Loans")
    page.get_by_label("Kind of debt").select_option("nominal")
    page.get_by_label("Rows are named by").select_option("loan")
    page.get_by_label("Sheet").select_option("Tests")
    page.get_by_label("Rows belong together by").select_option("patient")
    page.get_by_label("A label's cost is in").select_option("price")
    page.get_by_label("Each label is").select_option("tags")
    page.get_by_label("Target").fill("signs")
    expect(page.get_by_label("Tags, one on each line")).to_have_value("a\nb")
    page.get_by_text("What the kinds mean").click()
    accessible(page)
    page.get_by_role("button", name="Begin").click()
    expect(page.locator(".sheet").or_(page.get_by_role("button", name="Go on"))).to_be_visible()
    made = {"task": "tags", "group_column": "patient", "cost_column": "price", "id_column": None, "kinds": {}}
    assert made.items() <= qf.Project.open(server.folder).settings().items()
