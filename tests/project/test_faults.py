import pytest

pytest.importorskip("resource", reason="The trials need a Unix.")

import fault_trials


def test_a_killed_operation_is_whole_or_absent(tmp_path):
    assert fault_trials.kills(tmp_path, 4, seed=0).total() == 4


def test_a_full_disk_changes_nothing(tmp_path):
    seen = fault_trials.full_disk(tmp_path, 3, seed=0)
    assert all(seen[f"{operation} refused"] for operation in fault_trials.OPERATIONS)


def test_a_read_only_project_predicts_and_refuses_changes():
    assert fault_trials.read_only().total() == 4


def test_damage_gives_a_rebuild_or_an_error(tmp_path):
    seen = fault_trials.damage(tmp_path, 18, seed=0)
    assert (seen["cache/*.codes same batch"], seen["rows/* refused"]) == (6, 6)
    assert seen["project.db refused"]


def test_processes_that_work_at_once_share_no_row_and_lose_no_label(tmp_path):
    assert fault_trials.crowd(tmp_path, 3, 2) == {"labels": 30, "different rows": 30}
