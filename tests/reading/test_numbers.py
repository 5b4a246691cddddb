import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from queryforest.reading.numbers import read_numbers, resembles_number

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


@quick
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=8),
    st.sampled_from([("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), (" ", ","), ("\u202f", ",")]),
    st.sampled_from(["{}", "€{}", "{} €", "USD {}"]),
)
def test_amounts_are_read_back_under_any_convention(cents, convention, unit):
    group, mark = convention
    cells = [unit.format(f"{c / 100:,.2f}".translate({ord(","): group, ord("."): mark})) for c in cents]
    numbers = read_numbers(pl.Series(cells))
    assert all(map(resembles_number, cells))
    assert numbers.marks == {mark}
    assert numbers.floats(mark).to_list() == [c / 100 for c in cents]


@quick
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=8))
def test_floats_are_read_back_exactly(floats):
    assert read_numbers(pl.Series([repr(x) for x in floats])).floats(".").to_list() == floats


@quick
@given(st.lists(st.text("0123456789.e+-", min_size=1, max_size=6).filter(lambda s: s[-1] != "-"), min_size=1))
def test_plain_cells_are_numbers_exactly_where_python_says_so(cells):
    def by_python(cell):
        try:
            return float(cell)
        except ValueError:
            return None

    assert read_numbers(pl.Series(cells)).point.to_list() == [by_python(cell) for cell in cells]
