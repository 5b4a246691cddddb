"""Read a file as a table."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

import polars as pl

from queryforest.errors import TableError


def read_table(
    path: str | PathLike[str], *, kinds: Mapping[str, str] | None = None, as_text: Iterable[str] = ()
) -> pl.DataFrame:
    """Read a plain CSV or Parquet file."""
    file = Path(path)
    texts = [*as_text, *(name for name, kind in (kinds or {}).items() if kind in ("nominal", "text", "identifier"))]
    try:
        if file.suffix == ".parquet":
            return pl.read_parquet(file, glob=False)
        overrides = {name: pl.String for name in texts if name in pl.read_csv(file, n_rows=1, glob=False).columns}
        return pl.read_csv(file, infer_schema_length=None, schema_overrides=overrides, glob=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise TableError(f"{file.name} cannot be read: {error}") from error
