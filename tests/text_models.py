"""Short texts on three topics, and copies of the real text model with other settings."""

import json
from itertools import product

import pandas as pd

TOPICS = {
    "billing": ["refund my payment", "the invoice is wrong", "you charged me twice", "cancel the monthly fee"],
    "shipping": ["my parcel is late", "the courier never came", "track the delivery", "the package went astray"],
    "login": ["reset my password", "I cannot sign in", "unlock my account", "my username is rejected"],
}
# They share no telling word with the texts above.
UNSEEN = {
    "billing": "money back for an overpriced bill",
    "shipping": "shipment lost by postman",
    "login": "forgotten passcode",
}


def tickets(endings=("", " today", " again", " please", " and hurry")):
    """The frame, and its labels."""
    rows = [(text + end, topic) for end, (topic, own) in product(endings, TOPICS.items()) for text in own]
    frame = pd.DataFrame({"note": [text for text, _ in rows], "age": [at * 7 % 5 for at in range(len(rows))]})
    return frame, [topic for _, topic in rows]


def copy_of(folder, to, files=None, graph="onnx/model.onnx"):
    """`files` has the content of more JSON files."""
    for name, source in {graph: "onnx/model.onnx", "tokenizer.json": "tokenizer.json"}.items():
        (to / name).parent.mkdir(parents=True, exist_ok=True)
        (to / name).symlink_to(folder / source)
    (to / "tokenizer_config.json").write_bytes((folder / "tokenizer_config.json").read_bytes())
    for name, content in (files or {}).items():
        (to / name).parent.mkdir(exist_ok=True)
        (to / name).write_text(json.dumps(content))
    return to
