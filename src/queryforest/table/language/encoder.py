"""Runs a sentence encoder with ONNX Runtime: texts in, vectors of length 1 out."""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.threads import spans, thread_map
from queryforest.errors import QueryForestError
from queryforest.table.language.text_model import LIMITS, POOLING, TOKENIZER, TextModel, graph_of, library

# Stored models rely on both numbers.
MOST_TOKENS = 256
MOST_CHARACTERS = 8192  # Far more than those tokens span. The rest of a text is not even cut into tokens.
_RUN_TOKENS = 512  # A longer run is no faster, and leaves the cache.
_PROBES = ("a plain question about money", "SEVEN wild geese, 1984! Why did they never fly south?")

Pooling = Callable[[NDArray[Any]], NDArray[Any]]  # (texts, tokens, places) to (texts, places)
_POOLINGS: dict[str, Pooling] = {
    "cls": lambda states: states[:, 0],
    "lasttoken": lambda states: states[:, -1],
    "max": lambda states: states.max(axis=1),
    "mean": lambda states: states.mean(axis=1),
}
_FEEDS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.indices(ids.shape)[1],
}


@lru_cache(2)
def encoder_of(model: TextModel) -> "Encoder":
    folder = model.folder()
    try:
        return Encoder(folder)
    except QueryForestError:
        raise
    except Exception as error:  # ONNX Runtime's errors have no other base.
        raise QueryForestError(
            f"The text model {model} cannot be run: {str(error).strip().rstrip('.'):.300}.",
            "Give a sentence encoder that was exported to ONNX.",
        ) from error


class Encoder:
    """A text's vector does not depend on the other texts or on the threads.

    Only texts with equally many tokens share a run, so nothing is padded, and each run has one thread.
    """

    def __init__(self, folder: Path) -> None:
        runtime, tokenizers = library("onnxruntime"), library("tokenizers")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = runtime.InferenceSession(str(graph_of(folder)), options, providers=["CPUExecutionProvider"])
        self._feeds = {each.name: np.int32 if "int32" in each.type else np.int64 for each in self._session.get_inputs()}
        if unknown := self._feeds.keys() - _FEEDS.keys():
            raise ValueError(f"its graph asks for {min(unknown)}, which a text does not give")
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = next(
            (name for name in ("sentence_embedding", "last_hidden_state") if name in outputs), outputs[0]
        )
        self._pooling = _pooling(_settings(folder / POOLING))
        limits = [_settings(folder / file).get(key) or MOST_TOKENS for file, key in LIMITS.items()]
        tokenizer = tokenizers.Tokenizer.from_file(folder / TOKENIZER)
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(int(min(MOST_TOKENS, *limits)))
        self._tokenizer = tokenizer.compile()

        probes = [self._tokens(text) for text in _PROBES]
        probes = [tokens[: min(map(len, probes))] for tokens in probes]
        alone = np.concatenate([self._run([tokens]) for tokens in probes])
        self.width: int = alone.shape[1]
        # A graph that was quantised on the fly scales a run's numbers by the largest among them.
        self._run_tokens = _RUN_TOKENS if np.array_equal(alone, self._run(probes)) else 0

    def encode(self, texts: Sequence[str], n_jobs: int | None) -> NDArray[np.float32]:
        """(texts, places)."""
        tokens, by_length = [self._tokens(text) for text in texts], dict[int, list[int]]()
        for at, own in enumerate(tokens):
            by_length.setdefault(len(own), []).append(at)
        by_length.pop(0, None)  # A text without a token keeps a vector of zeros.
        runs = [
            places[low:high]
            for length, places in by_length.items()
            for low, high in spans(len(places), max(self._run_tokens // length, 1))
        ]
        vectors = np.zeros((len(texts), self.width), np.float32)

        def fill(run: list[int]) -> None:
            vectors[run] = self._run([tokens[at] for at in run])

        thread_map(fill, runs, n_jobs)
        return vectors

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text[:MOST_CHARACTERS].encode(errors="replace").decode()).ids)

    def _run(self, tokens: list[list[int]]) -> NDArray[np.float32]:
        ids = np.array(tokens)
        feeds = {name: _FEEDS[name](ids).astype(dtype) for name, dtype in self._feeds.items()}
        states = self._session.run([self._output], feeds)[0].astype(np.float32, copy=False)
        vectors = states if states.ndim == 2 else self._pooling(states)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))


def _settings(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes())) if file.is_file() else {}


def _pooling(settings: dict[str, Any]) -> Pooling:
    """Sentence Transformers names the way, or in older files has a flag such as "pooling_mode_cls_token" for each."""
    flags = [key.split("_")[2] for key, value in settings.items() if key.startswith("pooling_mode_") and value is True]
    way = str(settings.get("pooling_mode") or " and ".join(flags) or "mean")
    if way not in _POOLINGS:
        raise ValueError(f"it pools its tokens by {way}, and only {', '.join(_POOLINGS)} are known")
    return _POOLINGS[way]
