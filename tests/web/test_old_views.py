"""A change that rests on an old view is refused, and any change can be undone and redone."""

from uuid import uuid4


def send(api, person, answers, review=False, key=None):
    answers = [dict(zip(("row", "label", "seen", "note"), each, strict=False)) for each in answers]
    change = {"key": key or uuid4().hex, "project": api.ok("project")["key"], "person": person, "review": review}
    return api.post("labels", json=change | {"answers": answers})


def standing(api, **query):
    return [(each["row"], each["label"], each["person"]) for each in api.ok("history", **query)["entries"]]


def test_one_name_on_two_devices_is_told_of_its_other_answer(api):
    send(api, "ann", [(1, "small", 0), (2, "small", 0), (3, None, 0)])
    refusal = send(api, "ann", [(1, "big", 0), (2, "SMALL", 0), (3, "big", 0)], key="late")
    (newer,) = refusal.json()["newer"]
    assert (refusal.status_code, newer["row"], newer["label"]) == (409, 1, "small")
    assert standing(api, label="big") == []

    for _ in range(2):  # The second is a resend.
        assert send(api, "ann", [(1, "big", newer["change"]), (3, "big", 0)], key="late").is_success
    assert send(api, "bob", [(2, "big", 0)]).is_success  # a second opinion
    assert api.label({1: "small"}).is_success  # an old client


def test_a_reviewer_is_told_of_a_review_that_kept_the_label_or_added_a_note(api):
    first = send(api, "ann", [(1, "small"), (2, "small")]).json()["number"]
    assert send(api, "bob", [(1, "small", first), (2, "small", first, "sure")], review=True).is_success
    assert send(api, "cy", [(1, "big", first)], review=True).status_code == 409
    assert send(api, "cy", [(2, "small", first)], review=True).status_code == 409
    assert send(api, "cy", [(1, "small", first)], review=True).is_success


def test_the_teams_settings_are_not_saved_over_newer_ones(api):
    seen = api.ok("project")["team"]
    for _ in range(2):
        assert api.put("team", json=seen | {"audit_share": 0.5, "seen": seen}).json() == seen | {"audit_share": 0.5}
    assert api.put("team", json=seen | {"lease_minutes": 5, "seen": seen}).status_code == 409
    assert api.ok("project")["team"] == seen | {"audit_share": 0.5}


def test_anybodys_change_is_shown_undone_and_redone(api):
    send(api, "ann", [(1, "small")])
    number = send(api, "bob", [(1, "big", None, "why"), (2, None)], review=True, key="bob's").json()["number"]
    change = api.ok(f"history/{number}")
    assert [(each["now"]["label"], each["then"]) for each in change["rows"]] == [
        ("big", {"label": "small", "person": "ann"}),
        (None, None),
    ]

    def reverse(undone):
        return api.put(f"history/{number}", json={"person": "cy", "undone": undone, "seen": change["revision"]})

    for _ in range(2):
        assert reverse(True).is_success
        assert standing(api) == [(1, "small", "ann")]
    assert [each["state"] for each in api.ok("history", every=True)["entries"]] == ["undone", "undone", "counts"]
    for _ in range(2):
        assert reverse(False).is_success
        assert standing(api) == [(2, None, "bob"), (1, "big", "bob")]
    states = [(each["state"], each["note"]) for each in api.ok("history", every=True, row=1)["entries"]]
    assert states == [("counts", "why"), ("replaced", None)]

    api.ok("undo", {"person": "bob", "key": "bob's"})
    send(api, "di", [(2, "big")])
    assert reverse(False).status_code == 409
    assert standing(api) == [(2, "big", "di"), (1, "small", "ann")]
    assert api.get("history/999").status_code == 409
