"""Draws docs/benchmarks.svg from the table rows of docs/benchmarks.md that name a rival program."""

import re

import matplotlib.pyplot as plt
from runs import ROOT

RACE = re.compile(
    r"\| (?P<work>[^|]+) \| (?P<ratio>[\d.]+)x (?P<rival>PyTorch|Vowpal Wabbit|gensim|fastText)"
    r"[^|]*\| at least (?P<target>[\d.]+)x \| (?P<verdict>\w+) \|"
)
COLOURS = {"met": "#2a7ab0", "MISSED": "#e0913a"}


def main() -> None:
    races = list(RACE.finditer((ROOT / "docs/benchmarks.md").read_text()))[::-1]
    names = [f"{race['work']}, beside {race['rival']}" for race in races]
    ratios = [float(race["ratio"]) for race in races]
    # A fixed salt makes the SVG reproducible, and fonttype "none" keeps its labels as text.
    plt.rcParams.update({"svg.hashsalt": "troupe", "svg.fonttype": "none"})
    figure, axes = plt.subplots(figsize=(9, 0.34 * len(races) + 1), layout="constrained")
    colours = [COLOURS[race["verdict"]] for race in races]
    axes.bar_label(axes.barh(names, ratios, height=0.6, color=colours), fmt="%.2fx", padding=4)
    targets = [float(race["target"]) for race in races]
    axes.scatter(targets, names, marker="|", s=260, color="black")
    axes.set_xlabel("Times the rival's speed on one core. Black is the target; orange misses it.")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs/benchmarks.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
