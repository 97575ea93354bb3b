"""The real suite's figure. As in the replication, no meaning is carried by colour alone."""

from matplotlib.figure import Figure

from experiments.real.recorded import CHOOSE, NOT_PEERS, TITLES
from experiments.real.study import RealStudy
from experiments.real.suite import SHAPES
from experiments.real.summaries import EVERY_DOMAIN
from experiments.report.figures import BLUE, GREY, VERMILION, grid


def agreement(study: RealStudy) -> Figure:
    table = study.tables["agreement"].query(f"domain == '{EVERY_DOMAIN}'")
    parts = table.groupby("collection", sort=False)
    figure, panels = grid(1, parts.ngroups, (4.3 * parts.ngroups, 3.9))
    for panel, (name, part) in zip(panels, parts, strict=True):
        ranked = part.sort_values("value")
        for place, row in enumerate(ranked.to_dict("records")):
            method = row["method"]
            marker, colour = (
                ("D", VERMILION) if method == CHOOSE else ("s", GREY) if method in NOT_PEERS else ("o", BLUE)
            )
            panel.hlines(place, row["low"], row["high"], color=colour, lw=1.2)
            panel.plot(row["value"], place, marker, color=colour, ms=5.5, clip_on=False)
        panel.set_yticks(range(len(ranked)), ranked["method"].map(TITLES))
        fitting = "never fitted on" if name == SHAPES else "out of fold"
        panel.set_title(f"{str(name).capitalize()} ({part['sets'].max()})\nchoose: {fitting}", size=10)
        panel.set_xlim(0, 1)
        panel.grid(color="#EEEEEE")
        panel.set_axisbelow(True)
    figure.supxlabel("Mean adjusted Rand index with the classes, with 95% intervals", size=11)
    return figure
