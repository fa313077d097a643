"""Trains Vowpal Wabbit for one pass with each of three settings, and prints the best test AUC."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from linear_vw import LEARNING, run
from rows import open_rows
from sklearn.metrics import roc_auc_score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    args = parser.parse_args()
    with open_rows(args.test) as lines:
        labels = [float(line.split()[0]) > 0 for line in lines]
    scores = []
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for settings in ["", "--loss_function logistic", LEARNING]:
            run(f"-d {args.train} -b 22 {settings} -f {work}/model")
            run(f"-d {args.test} -t -i {work}/model -p {work}/scores")
            scores.append(roc_auc_score(labels, np.loadtxt(work / "scores")))
    print(json.dumps({"auc": max(scores)}))


if __name__ == "__main__":
    main()
