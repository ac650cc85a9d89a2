"""Plots time and shared pages from a sweep over --memory and --placement. Needs: pip install matplotlib"""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("summary", type=Path, help="the sweep's summary.json")
    parser.add_argument("-o", "--output", type=Path, required=True, help="an .svg or .png file")
    given = parser.parse_args()
    summary = json.loads(given.summary.read_text())
    groups = summary["groups"]

    bars: dict[str, list[dict[str, float]]] = {}
    for group in groups:
        for case in group["cases"]:
            if case["workers"] == "all" and (case["alpha"] is None or case["partitioner"] == group["best_static"]):
                bars.setdefault(case["partitioner"] if case["alpha"] is None else "best static", []).append(case)

    plt.rcParams["svg.fonttype"] = "none"
    figure, (times, pages) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    for index, (policy, cases) in enumerate(bars.items()):
        places = [place * (len(bars) + 1) + index for place in range(len(groups))]
        ranges = [
            [1e3 * abs(case[end] - case["seconds"]) for case in cases] for end in ("least_seconds", "most_seconds")
        ]
        times.bar(places, [1e3 * case["seconds"] for case in cases], yerr=ranges, label=policy)
        pages.bar_label(pages.bar(places, [case["shared_pages"] for case in cases]))
    centres = [place * (len(bars) + 1) + (len(bars) - 1) / 2 for place in range(len(groups))]
    for axes, label in (times, "ms: median, least and most"), (pages, "pages that both sides wrote"):
        axes.set_xticks(centres, [f"{group['memory']}\n{group['placement']}" for group in groups])
        axes.set_ylabel(label)
    figure.legend(loc="outside lower center", ncols=len(bars), frameon=False)
    figure.suptitle(f"{summary['workload']} {groups[0]['size']} on " + " and ".join(summary["hardware"].values()))
    figure.savefig(given.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
