"""Write small generated files under the names of some public sets, so that CI can run the benchmarks without them."""

import argparse
import gzip
from pathlib import Path

import pandas as pd
from sklearn.datasets import dump_svmlight_file, make_classification


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="an empty folder")
    folder = parser.parse_args().folder
    if not folder.is_dir() or any(folder.iterdir()):
        parser.error(f"{folder} is not an empty folder")
    numbers, target = make_classification(800, 8, weights=[0.8], random_state=0)
    frame = pd.DataFrame(numbers).add_prefix("x").assign(target=target)
    frame.to_csv(folder / "covertype_rare_286k.csv.gz", index=False)
    mixed = frame.assign(x0=pd.qcut(frame["x0"], 3, ["low", "middle", "high"]), x1=frame["x1"].mask(frame["x2"] > 1))
    mixed.to_csv(folder / "adult.csv.gz", index=False)
    frame.to_csv(folder / "madelon.csv.gz", index=False)
    mixed.assign(target=pd.qcut(frame["x3"], 3, list("abc"))).to_csv(folder / "splice.csv.gz", index=False)
    mixed.assign(target=frame["x3"] + frame["x4"]).to_csv(folder / "abalone.csv.gz", index=False)
    with gzip.open(folder / "hiva_agnostic.svm.gz", "wb") as file:
        dump_svmlight_file((numbers > 0.5).astype(int), target, file)


if __name__ == "__main__":
    main()
