"""The wider study's figures. As in the replication, no meaning is carried by colour alone."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from experiments.report.figures import BLUE, GREY, VERMILION, grid
from experiments.wider.catalogue import ON_PAPER, TITLES
from experiments.wider.outcomes import GENERATED, GENERATED_IN_REACH, PUBLIC, VARIED, VARIED_IN_REACH
from experiments.wider.study import WiderStudy


def hit_rates(study: WiderStudy) -> Figure:
    table = study.tables["hit_rates"]
    names = [
        n for n in (GENERATED, GENERATED_IN_REACH, VARIED, VARIED_IN_REACH) if n in set(table["collection"])
    ]
    figure, panels = grid(1, len(names), (12, 5.6), shared=True)
    kinds = [
        ("", -0.15, "o", BLUE, "better partitions, or the rule's own"),
        (ON_PAPER, 0.15, "^", VERMILION, "paper's seeding"),
    ]
    for panel, name in zip(panels, names, strict=True):
        rates = table[table["collection"] == name].set_index("rule")
        for suffix, shift, marker, colour, label in kinds:
            shown, places = rates.reindex([rule + suffix for rule in TITLES]), np.arange(len(TITLES)) + shift
            panel.hlines(places, shown["low"], shown["high"], color=colour, lw=1.2)
            panel.plot(shown["rate"], places, marker, color=colour, ms=5, label=label)
        panel.set_title(f"{name} ({rates['sets'].max()})", size=10)
        panel.set_yticks(range(len(TITLES)), list(TITLES.values()))
        panel.set(xlim=(-0.03, 1.03), ylim=(len(TITLES) - 0.5, -0.5))
        panel.xaxis.set_major_formatter(PercentFormatter(1))
        panel.grid(color="#EEEEEE")
        panel.set_axisbelow(True)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.supxlabel("Sets on which the rule is right, with 95% intervals", size=11)
    return figure


def by_factor(study: WiderStudy, measure: str, caption: str, colours: str, top: float) -> Figure:
    table = study.tables["by_factor"].query(f"collection == '{GENERATED_IN_REACH}'")
    levels = table.drop_duplicates(["factor", "level"]).reset_index()
    values = np.array(table[measure]).reshape(len(levels), len(TITLES))
    figure, (panel,) = grid(1, 1, (9, 1.6 + 0.19 * len(levels)))
    image = panel.imshow(values, cmap=colours, vmin=0, vmax=top, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        dark = np.dot(image.to_rgba(value)[:3], (0.3, 0.6, 0.1)) < 0.5
        ink = "white" if dark else "black"
        panel.text(column, row, f"{100 * value:.0f}", ha="center", va="center", size=7.5, color=ink)
    for first in levels.drop_duplicates("factor").index[1:]:
        panel.axhline(first - 0.5, color="white", lw=2.5)
    labels = [
        f"{f.replace('_', ' ')}: {level} ({n})"
        for f, level, n in levels[["factor", "level", "sets"]].to_numpy()
    ]
    panel.set_yticks(range(len(levels)), labels, size=8)
    panel.xaxis.tick_top()
    panel.set_xticks(
        range(len(TITLES)), list(TITLES.values()), rotation=45, ha="left", rotation_mode="anchor"
    )
    panel.spines[:].set_visible(False)
    panel.set_title(caption, size=11)
    return figure


def calibration(study: WiderStudy) -> Figure:
    table = study.tables["calibration"]
    names = [name for name in ("all", GENERATED, PUBLIC) if name in set(table["collection"])]
    figure, panels = grid(1, len(names), (3.7 * len(names), 4), shared=True)
    for panel, name in zip(panels, names, strict=True):
        bins = table[table["collection"] == name]
        panel.fill_between([0, 1], [-0.1, 0.9], [0.1, 1.1], color="#EEEEEE", lw=0)
        panel.plot([0, 1], [0, 1], color=GREY, lw=0.8, ls="--")
        panel.vlines(bins["confidence"], bins["low"], bins["high"], color=BLUE, lw=1.2)
        panel.plot(bins["confidence"], bins["rate"], "o", color=BLUE, clip_on=False)
        for stated, rate, sets in bins[["confidence", "rate", "sets"]].to_numpy():
            panel.annotate(f"{sets:.0f}", (stated, rate), (6, 2), textcoords="offset points", size=8)
        panel.set(title=f"{name} sets", xlim=(0, 1.05), ylim=(0, 1.05))
    figure.supxlabel(
        "Stated confidence. Numbers count sets; the band is within 0.1 of the diagonal.", size=10
    )
    figure.supylabel("Share right, with 95% interval", size=10)
    return figure


FIGURES: dict[str, Callable[[WiderStudy], Figure]] = {
    "hit_rates": hit_rates,
    "hit_rate_by_factor": partial(by_factor, measure="rate", caption="Percent right", colours="Blues", top=1),
    "loss_by_factor": partial(
        by_factor, measure="loss", caption="Mean loss of ARI, in hundredths", colours="Oranges", top=0.5
    ),
    "calibration": calibration,
}
