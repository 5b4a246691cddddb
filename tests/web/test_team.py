import team_trials


def test_people_who_label_at_once_lose_nothing_and_share_only_second_opinions(tmp_path):
    found = team_trials.crowd(tmp_path / "job", people=8, seconds=0, least=15, rows=2000)
    assert found["labels"] == 120
    assert found["audit rows"] > 0
    assert found["sent twice on purpose"] > 0


def test_a_killed_server_keeps_every_label_that_it_confirmed(tmp_path):
    assert team_trials.kills(tmp_path / "job", times=1, rows=2000)["labels"] >= 8
