"""The speed of embedding texts, beside bare ONNX Runtime on the same file, texts and cores.

Ours also hashes each text and stores its vector. The peer takes the texts in order of length, in padded batches of 32.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import print_machine, print_table, read_set
from numpy.typing import NDArray

from queryforest.engine.threads import thread_count
from queryforest.table.coding.meaning import Meanings
from queryforest.table.language.encoder import MOST_TOKENS, encoder_of
from queryforest.table.language.text_model import TextModel, graph_of, library
from queryforest.table.wrapping import as_table

WORDS = "my card was declined at the shop and I would like to know why a transfer takes so long to arrive"
BATCH = 32


def some_texts(data: Path | None, name: str, count: int) -> list[str]:
    generator = np.random.default_rng(0)
    if data is None:
        return [" ".join(generator.choice(WORDS.split(), 6 + generator.poisson(6))) for _ in range(count)]
    return generator.permutation(read_set(data, name)[0].iloc[:, 0].str.strip().unique().tolist())[:count].tolist()


class Bare:
    def __init__(self, folder: Path, threads: int) -> None:
        onnxruntime, tokenizers = library("onnxruntime"), library("tokenizers")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(str(graph_of(folder)), options)
        tokenizer = tokenizers.Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(MOST_TOKENS)
        self.tokenizer = tokenizer.compile()

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        tokens = [self.tokenizer.encode(text).ids for text in texts]
        order, sums = np.argsort([len(each) for each in tokens]), []
        for start in range(0, len(texts), BATCH):
            batch = [tokens[at] for at in order[start : start + BATCH]]
            ids = np.array([each + [0] * (len(batch[-1]) - len(each)) for each in batch])
            mask = (ids > 0).astype(np.int64)
            states = self.session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
            sums.append((states * mask[..., None].astype(np.float32)).sum(axis=1))
        vectors = np.concatenate(sums)[np.argsort(order)]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def ours(model: TextModel, texts: list[str], threads: int) -> NDArray[np.float64]:
    with TemporaryDirectory() as folder:
        meanings = Meanings(replace(model, home=Path(folder)), encoder_of(model).width)
        meanings.prepare(as_table(pd.DataFrame({"text": texts})), "text", threads)
        return meanings.of(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="The folder of public sets. Without it, the texts are generated.")
    parser.add_argument("--set", default="banking77")
    parser.add_argument("--texts", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({1, thread_count(None)}))
    given = parser.parse_args()
    print_machine("onnxruntime", "tokenizers")
    model, texts, lines = TextModel.named("default"), some_texts(given.data, given.set, given.texts), []
    ours(model, texts[:2], 1)  # Loading is not timed.
    for threads in given.threads:
        bare, spent = Bare(model.folder(), threads), []
        for _ in range(given.repeats):
            start, own = clocks(), ours(model, texts, threads)
            middle, peer = clocks(), bare.embed(texts)
            spent.append([middle - start, clocks() - middle])
        (wall, processor), (peer_wall, peer_processor) = np.min(spent, axis=0)
        rates = f"{len(texts) / wall:,.0f}", f"{len(texts) / peer_wall:,.0f}"
        ratios = f"{wall / peer_wall:.2f}", f"{processor / peer_processor:.2f}"
        lines.append([threads, *rates, *ratios, f"{np.abs(own - peer).max():.5f}"])
    header = ["Threads", "Ours", "Bare", "Our time over its", "In processor time", "Largest difference"]
    print_table(f"Texts a second, of {len(texts):,}, in the best of {given.repeats} runs", header, lines)


def clocks() -> NDArray[np.float64]:
    return np.array([time.perf_counter(), time.process_time()])


if __name__ == "__main__":
    main()
