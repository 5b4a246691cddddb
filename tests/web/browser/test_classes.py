from playwright.sync_api import expect
from web.browser.acts import answer, saved


def test_a_mistyped_class_that_was_undone_is_gone_after_a_reload_and_the_others_keep_their_order(serve, visit, loans):
    server = serve(loans, id_column="loan")
    page = visit(server)
    for name in ("yes", "no", "yse"):
        answer(page, "/", *name, "Enter")
    answer(page, "u")
    assert len(saved(page, server, "1 draft")) == 2
    expect(page.locator(".classes bdi")).to_have_text(["yes", "no", "yse"])
    page.reload()
    expect(page.locator(".classes bdi")).to_have_text(["yes", "no"])


def test_a_new_class_is_what_was_typed_and_a_digit_gives_its_own_class(serve, visit, loans):
    server = serve(loans, id_column="loan")
    page = visit(server)
    typed = {answer(page, "/", *name, "Enter"): name for name in ("not relevant", "relevant", "rel", "1", "0")}
    expect(page.locator("#notices")).to_contain_text('1 now gives "1"')
    typed[answer(page, "/", *"not", "ArrowDown", "Enter")] = "not relevant"
    typed |= {answer(page, key): name for key, name in {"0": "0", "1": "1", "2": "not relevant"}.items()}
    assert saved(page, server) == {row: (name, None) for row, name in typed.items()}

    server = serve(loans, classes=[4, 2, 5, 1, 3], id_column="loan")
    page = visit(server)
    expect(page.locator(".classes bdi")).to_have_text([*"12345"])
    typed = {answer(page, key): (key, None) for key in "14"}
    assert saved(page, server) == typed


def test_26_long_classes_can_all_be_read_and_found(serve, visit, accessible, loans):
    names = [f"A complaint about the handling of a late payment, of kind {number}" for number in range(26)]
    server = serve(loans, classes=names, id_column="loan")
    page = visit(server)
    expect(page.locator(".classes bdi")).to_have_text(names)
    row = answer(page, "/", *"late")
    expect(page.get_by_role("option")).to_have_text(names)
    accessible(page)
    answer(page, "ArrowUp", "Enter")
    assert saved(page, server) == {row: (names[-1], None)}
    expect(page.locator(".latest .chip")).to_have_text(names[-1])
    cut = "nodes => nodes.filter(node => node.scrollWidth > node.clientWidth + 1).length"
    assert page.locator(".classes button, .classes bdi, .chip, .tally bdi").evaluate_all(cut) == 0
