from playwright.sync_api import expect
from web.browser.acts import answer, saved


def test_a_mistyped_class_that_was_undone_is_gone_after_a_reload_and_the_others_keep_their_order(serve, visit, loans):
    server = serve(loans, id_column="loan")
    page = visit(server)
    for name in ("yes", "no", "yse"):
        answer(page, "/", *name, "Enter")
    answer(page, "u")
    assert len(saved(page, server)) == 2
    expect(page.locator(".classes bdi")).to_have_text(["yes", "no", "yse"])
    page.reload()
    expect(page.locator(".classes bdi")).to_have_text(["yes", "no"])
