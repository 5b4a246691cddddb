import polars as pl
import pytest
from playwright.sync_api import expect

import queryforest as qf


def label_dealt(server, truth, person, n):
    """As someone in another browser would."""
    while (hand := server.call("POST", "hand", json={"person": person, "n": n}))["preparing"]:
        pass
    answers = [{"row": each["row"], "label": truth[each["row"]]} for each in hand["rows"]]
    change = {"key": f"{person} {n}", "project": server.get("project")["key"], "person": person, "answers": answers}
    server.call("POST", "labels", json=change)


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).press("Enter")
    return started.value.path()


@pytest.mark.filterwarnings("ignore:.*gives the label away")
def test_an_audit_is_drawn_a_threshold_found_and_the_results_taken_away(serve, visit, accessible, loans):
    truth = ["yes" if debt > 70 else "no" for debt in loans["debt"]]
    server = serve(loans.with_columns(late=pl.Series(truth[:60] + [None] * 240)), id_column="loan")
    page = visit(server, "finish")
    expect(page.locator(".quality")).to_contain_text("That is not known yet.")
    page.get_by_label("At least").fill("80")
    page.reload()
    expect(page.locator("form")).to_contain_text('Wanted: at least 80% of the flagged rows are truly "yes".')
    page.get_by_role("button", name="Find the threshold").click()
    page.locator(".result").get_by_role("button", name="Draw 200 audit rows").click()
    expect(page.locator(".waits")).to_contain_text("200")
    label_dealt(server, truth, "Bo", 200)
    expect(page.locator(".quality")).to_contain_text("of the model's labels are right")
    page.get_by_role("button", name="Find the threshold").click()
    expect(page.locator(".result")).to_contain_text("of the 40 rows without a label")
    accessible(page)

    cut = qf.threshold(qf.Project.open(server.folder), "yes", precision=0.8).value
    model = qf.load_model(download(page, "Download model.qf"))
    assert list(model.predict(loans) == "yes") == list(model.predict_proba(loans)[:, 1] >= cut)
    table = pl.read_csv(download(page, "Download labelled.csv"))
    assert table.filter(source="person").height == 260
    assert table.select(loans.columns).equals(loans)
    page.get_by_label("own columns").uncheck()
    assert "debt" not in pl.read_csv(download(page, "Download labelled.csv")).columns
    assert pl.read_csv(download(page, "Download predictions.csv"))["loan"].equals(loans["loan"])

    server.call("PUT", "team", json=server.get("project")["team"] | {"double_share": 1})
    label_dealt(server, truth, "Bo", 2)
    expect(page.locator(".result")).to_contain_text("Find the threshold again.")
    expect(page.locator(".carried")).to_be_hidden()
    page.get_by_role("button", name="Download labels.csv").click()
    expect(page.locator(".downloads")).to_contain_text("2 rows that you may get for a second opinion")
    labels = pl.read_csv(download(page, "Download anyway"))
    assert (labels.height, labels["late"].to_list()) == (262, [truth[int(loan[1:])] for loan in labels["loan"]])


def test_a_goal_is_followed_to_its_proof_and_a_failed_download_says_why(serve, visit, accessible, loans):
    server = serve(loans[:150], classes=["no", "yes"], id_column="loan", goal={"accuracy": 0.9})
    page = visit(server, "finish")
    expect(page.locator(".goal")).to_contain_text("The model is still learning.")
    page.get_by_role("link", name="Grid").click()
    page.locator("tbody tr").first.click()
    page.keyboard.press("1")
    page.get_by_role("link", name="Finish").click()
    page.get_by_role("button", name="Download predictions.csv").click()
    expect(page.locator(".downloads")).to_contain_text("Some of your answers are not saved yet")
    page.get_by_role("button", name="Download anyway").click()
    expect(page.locator(".downloads .fault")).to_contain_text("Not downloaded. There are no labels")
    qf.Project.open(server.folder).teach(rows=range(140), labels=["no", "yes"] * 70)
    expect(page.locator(".goal")).to_contain_text("It is not about the model")
    accessible(page)
