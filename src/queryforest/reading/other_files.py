"""Files that are no table, named for what they are."""

import re
import zipfile
from pathlib import Path

from queryforest.errors import TableError
from queryforest.wording import abridged

_EXPORT, _UNPACK = "Export its table as CSV, xlsx or Parquet.", "Unpack it, and give the table's file."
_TYPE = "Give the table as CSV, xlsx or Parquet."
_STARTS = [  # Each holds a byte or a word that no row of names starts with.
    (
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0{4}|\0...ftyp(?:hei|avif)",
        "a picture",
        _TYPE,
    ),
    (rb"RIFF....(?:WAVE|AVI )|ID3[\2-\4]|OggS\0|fLaC\0|\0...ftyp", "a sound or a film", _TYPE),
    (rb"\s*%PDF-", "a PDF document", _TYPE),
    (rb"\{\\rtf", "an RTF document", _TYPE),
    (rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|table)", "a web page", "Open it in Excel, and save it as xlsx."),
    (rb"(?:\xef\xbb\xbf)?\s*<\?xml", "an XML document", _EXPORT),
    (rb"7z\xbc\xaf|Rar!\x1a|BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar[\0 ][0 ][0\0]", "an archive", _UNPACK),
    (rb"ARROW1\0|FEA1\0", "an Arrow or Feather file", _EXPORT),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"ORC[\0-\x08\x11]", "an ORC file", _EXPORT),
    (rb"\x89HDF", "an HDF5 file", _EXPORT),
    (rb"\x93NUMPY", "a NumPy array", "Load it in Python, and give the array."),
    (rb"\x80[\4\5]\x95", "a Python pickle", _EXPORT),
    (rb"RD[XA][23]\n|X\n\0\0\0[\2\3]", "a file of R's", _EXPORT),
    (rb"\$FL[23]@|<stata_dta>|[qrs][\1\2]\x01\0|\0{12}\xc2\xea\x81\x60", "a file of SPSS, Stata or SAS", _EXPORT),
    (rb"\0\x01\0\0Standard (?:Jet|ACE)", "an Access database", _EXPORT),
    (rb"SQLite format 3\0|.{8}DUCK.{0,3}\0", "a packed database", "Unpack it."),
]
_PARTS = {"word/document.xml": "a Word document", "ppt/presentation.xml": "a PowerPoint file"}


def refuse_other_file(path: Path, file: str, start: bytes) -> None:
    """`start` holds the file's first bytes."""
    for pattern, what, remedy in _STARTS:
        if re.match(pattern, start, re.DOTALL):
            raise TableError(f"{file} is {what}, and not a table in a known format.", remedy)
    if start.startswith(b"PK") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if held := [what for part, what in _PARTS.items() if part in names]:
            raise TableError(f"{file} is {held[0]}, and not a table in a known format.", _TYPE)
        if not {"[Content_Types].xml", "xl/workbook.xml", "content.xml"} & {*names}:
            raise TableError(f"{file} is a zip archive of {abridged(names, 3) if names else 'no files'}.", _UNPACK)
