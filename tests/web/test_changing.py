import queryforest as qf


def test_a_hint_is_kept_once_and_its_warnings_come_back(api):
    assert api.ok("hints", {"condition": "size > 100", "label": "BIG"}) == {"number": 1, "notes": []}
    assert api.ok("hints", {"condition": "size>100", "label": "big"})["number"] == 1
    assert "No row meets" in api.ok("hints", {"condition": "size > 900", "label": "big"})["notes"][0]
    assert api.post("hints", json={"condition": "sise > 1", "label": "big"}).status_code == 400
    assert [(each["label"], each["rows"]) for each in qf.Project.open(api.site.folder).hints()] == [
        ("big", 100),
        ("big", 0),
    ]
