from playwright.sync_api import expect
from web.browser.acts import answer, saved, shown

import queryforest as qf


def test_answers_outlast_a_killed_server_and_a_reload_and_arrive_once(serve, visit, accessible, loans):
    server = serve(loans, process=True, classes=["no", "yes"], id_column="loan")
    page = visit(server)
    rows = [answer(page, "1")]
    saved(page, server)
    server.kill()
    rows += [answer(page, "2"), answer(page, "2")]
    answer(page, "2", "u")
    rows += [answer(page, "1")]
    expect(page.locator("#notices")).to_contain_text("The server does not answer")
    expect(page.locator(".latest small")).to_have_text(["unsent", "unsent", "unsent", "saved"])
    accessible(page)

    page.route("**/labels", lambda route: route.abort())
    server.start()
    page.reload()
    assert shown(page) not in rows
    expect(page.locator("#saving")).to_contain_text("unsent")
    page.unroute("**/labels")

    assert saved(page, server) == {
        row: (label, None) for row, label in zip(rows, ["no", "yes", "yes", "no"], strict=True)
    }
    expect(page.locator("#notices")).to_be_empty()
    assert qf.Project.open(server.folder).history()["undone"].to_list() == [False, False, False, True, False]


def test_a_lost_receipt_and_a_second_tab_double_nothing(serve, visit, loans):
    server = serve(loans, classes=["no", "yes"], id_column="loan")
    page, sent = visit(server), []

    def lose_the_first_receipt(route):
        response = route.fetch()
        sent.append(response.json()["repeated"])
        route.fulfill(response=response) if len(sent) > 1 else route.abort()

    page.route("**/labels", lose_the_first_receipt)
    first = answer(page, "1")
    assert saved(page, server) == {first: ("no", None)}
    assert sent == [False, True]
    page.unroute("**/labels")  # This tab may still be sending the other's answer when the test ends.

    other = page.context.new_page()
    other.goto(server.url)
    assert shown(other) == shown(page)
    second = answer(other, "2")
    expect(page.locator(".sheet")).not_to_have_attribute("data-row", str(second))
    assert saved(other, server) == {first: ("no", None), second: ("yes", None)}
    assert len(qf.Project.open(server.folder).history()) == 2


def test_a_refused_answer_is_kept_in_view_and_holds_up_no_other(serve, visit, accessible, loans):
    server = serve(loans, classes=["no", "yes"], id_column="loan")
    page = visit(server)
    page.route("**/labels", lambda route: route.fulfill(status=400, json={"detail": "Not today."}), times=1)
    first, second = answer(page, "1"), answer(page, "2")
    expect(page.locator("#saving")).to_have_text("Not all saved")
    expect(page.locator("#notices")).to_contain_text("Not saved. Not today.")
    assert [each["row"] for each in server.get("history")["entries"]] == [second]
    accessible(page)
    page.get_by_role("button", name="Try again").press("Enter")
    assert saved(page, server) == {first: ("no", None), second: ("yes", None)}
    assert shown(page) not in (first, second)

    page.route("**/labels", lambda route: route.fulfill(status=400, json={"detail": "Not today."}), times=1)
    third = answer(page, "2")
    page.get_by_role("button", name="Discard").press("Enter")
    expect(page.locator(".latest small").first).to_have_text("not saved")
    answer(page, "u")
    assert set(saved(page, server, "1 draft")) == {first, second}
    assert shown(page) == third
