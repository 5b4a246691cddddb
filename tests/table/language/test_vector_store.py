import numpy as np
import pytest

from queryforest.table.language.vector_store import VectorStore, keys_of

KEYS, VECTORS = keys_of(["a", "b", "c", "d"]), np.arange(12, dtype=np.float16).reshape(4, 3)


@pytest.mark.parametrize("lasting", [False, True])
def test_vectors_come_back_by_their_keys(tmp_path, lasting):
    store = VectorStore(tmp_path / "new" / "v" if lasting else None, 3)
    assert not store.has(KEYS).any()
    for some in ([2], [3, 0]):
        assert store.keep(KEYS[some], VECTORS[some])
        assert store.has(KEYS[some]).all()
    found, vectors = store.read(KEYS)
    assert found.tolist() == [True, False, True, True]
    assert np.array_equal(vectors[found], VECTORS[found])


def test_damaged_and_torn_records_count_as_absent_until_they_are_kept_again(tmp_path):
    file = tmp_path / "v"
    VectorStore(file, 3).keep(KEYS, VECTORS)
    content = bytearray(file.read_bytes()[:-5])
    content[18] ^= 1
    file.write_bytes(content)
    store = VectorStore(file, 3)
    assert store.read(KEYS)[0].tolist() == [False, True, True, False]
    VectorStore(file, 3).keep(KEYS[[0, 3]], VECTORS[[0, 3]])
    for each in (store, VectorStore(file, 3)):
        found, vectors = each.read(KEYS)
        assert found.all()
        assert np.array_equal(vectors, VECTORS)


def test_a_file_that_is_deleted_is_begun_again(tmp_path):
    store = VectorStore(tmp_path / "v", 3)
    store.keep(KEYS[:2], VECTORS[:2])
    assert store.has(KEYS).sum() == 2
    (tmp_path / "v").unlink()
    store.keep(KEYS[1:], VECTORS[1:])
    assert store.has(KEYS).tolist() == store.read(KEYS)[0].tolist() == [False, True, True, True]


def test_a_store_that_cannot_be_written_says_so(tmp_path):
    (tmp_path / "file").touch()
    assert not VectorStore(tmp_path / "file" / "v", 3).keep(KEYS, VECTORS)
