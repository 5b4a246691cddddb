"""Which text model a schema uses, and where that model's files are. Only this file downloads anything."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from queryforest.errors import Action, CodeRemedy, Option, QueryForestError, Remedy

DEFAULT = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
TOKENIZER, POOLING = "tokenizer.json", "1_Pooling/config.json"
LIMITS = {"sentence_bert_config.json": "max_seq_length", "tokenizer_config.json": "model_max_length"}
_GRAPHS = ("onnx/model.onnx", "model.onnx")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_STORED = ("name", "revision", "digest")


@dataclass(frozen=True)
class TextModel:
    """A model of the Hugging Face Hub at one commit, or a folder. Two with the same files are equal."""

    name: str = field(compare=False)  # on the hub, or a folder's absolute path
    revision: str = field(compare=False)  # the commit, or for a folder the digest
    digest: str  # of all the files that decide a text's vector
    may_download: bool = field(default=False, compare=False)  # Only one that the user has just named may.
    home: Path | None = field(default=None, compare=False)  # the folder that keeps its vectors, if any does

    @classmethod
    def named(cls, given: Any, pinned: "TextModel | None" = None) -> "TextModel":
        """The one that a user asks for, which is downloaded if need be. The name of `pinned` keeps its revision."""
        name = check_text_model(given)
        if not _HUB_NAME.fullmatch(name):
            digest = _digest(Path(name))
            return cls(name, digest, digest)
        revision = pinned.revision if pinned and pinned.name == name else _DEFAULT_REVISION if name == DEFAULT else None
        folder = _cached(name, revision) or _downloaded(name, revision)
        return cls(name, folder.name, _digest(folder), may_download=True)

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "TextModel":
        name, revision, digest = (stored[key] for key in _STORED)
        if not (isinstance(name, str) and all(re.fullmatch("[0-9a-f]{40,64}", each) for each in (revision, digest))):
            raise ValueError("its text model has no name or revision")
        return cls(name, revision, digest)

    def stored(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in _STORED}

    def __str__(self) -> str:
        return f"{self.name} (revision {self.revision[:10]})"

    def found_at(self, given: Any) -> "TextModel":
        """This model under the name or in the folder that a user gives. Any other model is refused."""
        other = TextModel.named(given, self)
        if other != self:
            raise QueryForestError(
                f"The model was made with the text model {self}, and {other} is another.",
                "Give that one, or a folder with a copy of its files.",
            )
        return replace(other, home=self.home)

    def folder(self) -> Path:
        """Its files, checked to be those that it was made with."""
        if not _HUB_NAME.fullmatch(self.name):
            folder = Path(self.name) if Path(self.name).is_dir() else None
        else:
            folder = _cached(self.name, self.revision)
            if folder is None and self.may_download:
                folder = _downloaded(self.name, self.revision)
        if folder is not None and _digest(folder) == self.digest:
            return folder
        fault = "is not on this machine" if folder is None else f"has other files now, in {folder}"
        asked = Option("text_model", self.name if _HUB_NAME.fullmatch(self.name) else "FOLDER")
        raise QueryForestError(
            f"The text model {self} {fault}.",
            CodeRemedy("Name it to download it, or name a folder with its files."),
            "Labels are not affected.",
            Remedy("For a project, use {}.", Action("configure", asked)),
            CodeRemedy("For a saved model, give {} with its file.", asked),
        )


def check_text_model(given: Any) -> str:
    """A hub name, or a folder's absolute path. Nothing is downloaded yet."""
    if not isinstance(given, str | os.PathLike) or not (name := os.fspath(given)):
        raise QueryForestError(f'A text model is "default", a name on the Hugging Face Hub or a folder, not {given!r}.')
    if given == "default":
        return DEFAULT
    if (path := Path(name).expanduser()).is_dir():
        return str(path.resolve())
    if not (isinstance(given, str) and _HUB_NAME.fullmatch(name)):
        raise QueryForestError(
            f'The text model "{name}" is no folder, and no name on the Hugging Face Hub such as "{DEFAULT}".',
            Remedy("For English, give {}.", Option("text_model", "default")),
        )
    return name


def library(name: str) -> Any:
    """A module of the extra `text`."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime would report its use to its makers.
    try:
        return import_module(name)
    except ImportError as error:
        raise QueryForestError(
            f"A text model needs {name}, which is not installed.",
            CodeRemedy("Install it with: pip install 'queryforest[text]'"),
        ) from error


def graph_of(folder: Path) -> Path | None:
    return next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)


def _patterns(graph: str) -> list[str]:
    return [TOKENIZER, POOLING, *LIMITS, f"{graph}*"]  # A large graph has its weights in files beside it.


def _snapshot(name: str, revision: str | None, *, local: bool) -> Path:
    download = library("huggingface_hub").snapshot_download
    for graph in _GRAPHS:
        folder = Path(download(name, revision=revision, allow_patterns=_patterns(graph), local_files_only=local))
        if (folder / graph).is_file():
            break
    return folder


def _cached(name: str, revision: str | None) -> Path | None:
    library("huggingface_hub")
    with suppress(OSError, ValueError):  # The second is for a name that the hub does not allow.
        folder = _snapshot(name, revision, local=True)
        if graph_of(folder) and (folder / TOKENIZER).is_file():
            return folder
    return None


def _downloaded(name: str, revision: str | None) -> Path:
    for needed in ("onnxruntime", "tokenizers"):
        library(needed)
    try:
        return _snapshot(name, revision, local=False)
    except Exception as error:  # The hub's client passes on those of whichever library it connects with.
        raise QueryForestError(
            f"The text model {name} cannot be downloaded: {str(error).strip().partition(chr(10))[0].rstrip('.')}.",
            CodeRemedy("Check its name and the network, or give a folder with its files."),
        ) from error


def _digest(folder: Path) -> str:
    graph = graph_of(folder)
    if graph is None or not (folder / TOKENIZER).is_file():
        raise QueryForestError(
            f"The text model in {folder} lacks {TOKENIZER if graph else ' or '.join(_GRAPHS)}.",
            "Give a sentence encoder that was exported to ONNX.",
        )
    files = [folder / name for name in (TOKENIZER, POOLING, *LIMITS)] + sorted(graph.parent.glob(f"{graph.name}*"))
    try:
        hashes = [_file_hash(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    except OSError as error:
        raise QueryForestError(f"The text model in {folder} cannot be read: {error.strerror or error}.") from error
    return hashlib.sha256(b"".join(hashes)).hexdigest()


@cache
def _file_hash(file: Path, *_version: int) -> bytes:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()
