"""Trains fastText's classifier on one thread.

The measured time runs from the start of the command, on plain text, until it begins to save.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

from rows import open_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--dim", default="128")
    parser.add_argument("--passes", default="5")
    parser.add_argument("--lr", default="0.5")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for name in "train", "test":
            with open_rows(getattr(args, name)) as lines:
                (work / name).write_bytes(b"".join(lines))
        command = ["fasttext", "supervised", "-input", f"{work}/train", "-output", f"{work}/model"]
        command += ["-dim", args.dim, "-epoch", args.passes, "-lr", args.lr, "-thread", "1"]
        start = time.perf_counter()
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            progress = [time.perf_counter() for line in process.stderr or [] if "100.0%" in line]
        scores = subprocess.check_output(["fasttext", "test", work / "model.bin", work / "test"])
    accuracy = float(scores.split()[3])
    print(json.dumps({"train_seconds": progress[0] - start, "accuracy": accuracy}))


if __name__ == "__main__":
    main()
