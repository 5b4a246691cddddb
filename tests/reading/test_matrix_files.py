"""svmlight and npz files are read as they were meant, or refused with the cause."""

import gzip
import io
import zipfile

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import queryforest as qf
from queryforest.errors import QueryForestWarning
from queryforest.reading.matrix_files import is_sparse_file, read_sparse, write_sparse
from queryforest.reading.opening import read_rows
from queryforest.table import limits
from queryforest.table.coding.inference import learn_schema
from queryforest.table.matrix import filled_texts
from queryforest.table.wrapping import as_table

TEXT = "1 1:0.5 3:-2\n-1\n+1 2:1e-3 3:nan\n"
DENSE = [[0, 0.5, 0, -2], [0, 0, 0, 0], [0, 0, 0.001, np.nan]]


@pytest.mark.parametrize("name", ["rows.svm", "rows", "rows.txt.gz"])
@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", " \r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace(" ", "\t").rstrip().encode(),
        "# made in Köln\n\n1 qid:7 1:0.5 3:-2 # 4:1\n-1 qid:7\n+1 qid:8 2:1e-3 3:nan\n\n".encode("cp1252"),
    ],
)
def test_svmlight_is_read_however_it_was_saved(tmp_path, name, content):
    (path := tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    assert is_sparse_file(path)
    found = read_sparse(path)
    np.testing.assert_array_equal(found.matrix.toarray(), DENSE)
    assert found.labels.tolist() == [1, -1, 1]


@pytest.mark.parametrize("text", ["time\n12:30\n13:45\n", "12:30\n13:45\n", "1 2 3\n4 5 6\n", "12:30:00\n", ""])
def test_other_text_is_not_taken_for_svmlight(tmp_path, text):
    (path := tmp_path / "rows.txt").write_text(text)
    assert not is_sparse_file(path)


def test_a_line_may_have_no_label(tmp_path):
    (path := tmp_path / "rows.svm").write_text("1:1 2:2\n? 1:3\nnan 2:4\n7 1:5\n qid:1 2:6\n")
    found = read_sparse(path)
    np.testing.assert_array_equal(found.labels, [np.nan, np.nan, np.nan, 7, np.nan])
    assert found.matrix.toarray()[:, 1:].tolist() == [[1, 2], [3, 0], [0, 4], [5, 0], [0, 6]]


@pytest.mark.parametrize("line", ["1 3:1 2:1", "1 2:1 2:1", "spam 1:1", "1,2 1:1", "1 -1:1", "1 2", f"1 {2**70}:1"])
def test_a_bad_line_is_named(tmp_path, line):
    (path := tmp_path / "rows.svm").write_text(f"# a comment\n1 1:1\n{line}\n")
    with pytest.raises(qf.QueryForestError, match=r"rows\.svm, line 3: "):
        read_sparse(path)


def skewed(rows, seed):
    return sparse.csr_matrix((np.random.default_rng(seed).random((rows, 30)) < [0.5, 0.05, 0.01] * 10) * 1.0)


@pytest.mark.parametrize("zero_based", [True, False])
def test_new_rows_must_count_their_indices_as_the_first_did(tmp_path, zero_based):
    for name, seed, base in (("first", 0, zero_based), ("same", 1, zero_based), ("other", 1, not zero_based)):
        dump_svmlight_file(skewed(200, seed), np.zeros(200), str(tmp_path / f"{name}.svm"), zero_based=base)
    schema = learn_schema(read_rows(tmp_path / "first.svm"))
    assert (read_rows(tmp_path / "same.svm", like=schema).data[:, -30:] != skewed(200, 1)).nnz == 0
    with pytest.raises(qf.QueryForestError, match=f"indices from {int(zero_based)}, .* zero_based={zero_based}"):
        read_rows(tmp_path / "other.svm", like=schema)


def test_new_rows_may_end_before_the_last_column_or_after_it(tmp_path):
    schema = learn_schema(as_table(sparse.csr_array(np.array(DENSE))))
    (path := tmp_path / "new.svm").write_text("0 1:2\n")
    assert read_rows(path, like=schema).data.toarray().tolist() == [[0, 2, 0, 0]]
    path.write_text("0 1:2 9:1\n")
    with pytest.warns(QueryForestWarning, match="Cells left out: 1"):
        assert read_rows(path, like=schema).data.toarray().tolist() == [[0, 2, 0, 0]]


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia"])
def test_npz_is_read_in_every_format(tmp_path, form):
    sparse.save_npz(tmp_path / "rows.npz", sparse.coo_array(np.array(DENSE)).asformat(form))
    np.testing.assert_array_equal(read_rows(tmp_path / "rows.npz").data.toarray(), DENSE)


SOUND = {"format": b"csr", "shape": [2, 3], "data": [1.0, 2.0], "indices": [0, 2], "indptr": [0, 1, 2]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"indices": [0, 3]}, "not a matrix"),
        ({"indices": [0, -1]}, "not a matrix"),
        ({"indptr": [0, 9, 0]}, "pointers fall"),
        ({"format": b"lil"}, "not a matrix"),
        ({"format": 5}, "not a matrix"),
        ({"shape": [2]}, "not a matrix"),
        ({"data": ["a", "b"]}, "not a matrix"),
        ({"data": np.array([1, None])}, "allow_pickle"),
        ({"labels": np.array(["a", None])}, "allow_pickle"),
        ({"labels": [1, 2, 3]}, "each of its 2 rows"),
        ({"data": [1j, 2j]}, "real numbers"),
        ({"shape": [2, 2**40]}, "limits"),
        ({"format": b"coo", "row": [0, 1], "col": [0, 1], "shape": [2**40, 3]}, "limits"),
    ],
)
def test_an_unsound_npz_is_refused(tmp_path, change, cause):
    np.savez(tmp_path / "rows.npz", **SOUND | change)
    with pytest.raises(qf.QueryForestError, match=cause):
        read_rows(tmp_path / "rows.npz")


def test_a_damaged_file_is_refused_or_whole(tmp_path):
    sparse.save_npz(path := tmp_path / "rows.npz", matrix := skewed(5, 0))
    content, refused = path.read_bytes(), 0
    for at in range(0, len(content), 7):
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert (read_rows(path).data != matrix).nnz == 0
            except qf.QueryForestError:
                refused += 1
    assert refused > len(content) / 7


def test_an_npz_that_claims_or_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    np.savez(path := tmp_path / "rows.npz", **{name: each for name, each in SOUND.items() if name != "data"})
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (2**50,)})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("data.npy", header.getvalue())
    with pytest.raises(qf.QueryForestError, match="not a matrix"):
        read_rows(path)
    monkeypatch.setattr(limits, "UNPACKED_ALLOWANCE", 1000)
    np.savez_compressed(path, **SOUND, more=np.zeros(10**6))
    with pytest.raises(qf.QueryForestError, match="unpacks to more than"):
        read_rows(path)


@pytest.mark.parametrize("name", ["out.svm", "out.svm.gz", "out.npz"])
def test_a_written_file_is_read_by_scipy_or_scikit_learn(tmp_path, name):
    matrix, path = sparse.csr_array([[0.1 + 0.2, 0, -3], [0, 0, 0], [0, 1e300, 0]]), tmp_path / name
    write_sparse(matrix, np.array([True, False, True]), path)
    found = (sparse.load_npz(path), np.load(path)["labels"]) if "npz" in name else load_svmlight_file(path)
    assert (found[0].toarray().tolist(), found[1].tolist()) == (matrix.toarray().tolist(), [1, 0, 1])


def test_people_read_only_a_rows_filled_cells():
    matrix = sparse.csr_array(([1234567, 0, 0.25, np.nan, 1, 2, 3], [0, 1, 2, 1, 0, 1, 2], [0, 3, 3, 4, 7]))
    assert filled_texts(matrix, 2) == ["x0=1234567, x2=0.25", "all zero", "x1=missing", "x0=1, x1=2 and 1 more"]
