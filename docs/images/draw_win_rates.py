"""Draw the README's picture from the first table of docs/results.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).parent
GUESSERS = {
    "unigram": "letter frequency",
    "pattern": "filtering the word list",
    "ngram": "the classic n-gram baseline",
    "plain": "the BiLSTM alone",
    "search": "a Kneser-Ney beam search",
    "neural": "the search with its speller",
}
FEATURED = ("plain", "neural")

results = (HERE.parent / "results.md").read_text("utf-8")
figure, axes = plt.subplots(figsize=(7.5, 3.3), layout="constrained")
for name, about in GUESSERS.items():
    row = re.search(rf"^\| `{name}` \| \**([\d.]+)%\** \(([\d.]+)–([\d.]+)\)", results, re.M)
    rate, low, high = map(float, row.groups())
    colour = "#0072b2" if name in FEATURED else "#b4bcc8"
    bars = axes.barh(f"{name}: {about}", rate, xerr=[[rate - low], [high - rate]], color=colour)
    axes.bar_label(bars, [f"{rate}%"], padding=4)
axes.set(xlim=(0, 100), xlabel="Games won with six lives, in percent, with 95% intervals")
figure.suptitle("20,000 unseen words of the challenge's development set", fontsize=11)
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(HERE / "win_rates.png", dpi=110)
