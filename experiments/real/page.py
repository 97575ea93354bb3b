"""`results/real/README.md`. Every finding is read from a table."""

import math
from collections.abc import Iterable
from typing import Any

from experiments.real.answers import SEEDS
from experiments.real.recorded import CHOOSE, TITLES
from experiments.real.study import RealStudy
from experiments.real.suite import ALL_REAL, SHAPES, WITHIN_REACH
from experiments.real.summaries import EVERY_DOMAIN, NEAR, mean_with_interval
from experiments.report.formats import document, file_list, markdown_rows

_OUTCOMES = {"exact": "k exact", "near": f"Within a factor of {NEAR}", "one": "Answered 1"}
_LEAST_STEADY_SHOWN = 5


def page(study: RealStudy) -> str:
    sections = (_opening, _agreement, _lead, _cluster_counts, _ones, _seeds, _files)
    return document(section(study) for section in sections)


def _opening(study: RealStudy) -> Iterable[str]:
    yield "# The real suite: do the clusters match known classes?"
    yield (
        "ARI is the adjusted Rand index with the classes. Brackets hold 95% intervals, from resampling whole "
        "families of sets. This page is written by `python run_all.py --full`; `docs/real-suite.md` gives "
        "the method and credits the data."
    )
    if study.missing:
        yield f"**This run lacks {len(study.missing)} sets:** {', '.join(study.missing)}."
    on_file = "Reference figures on file, in `experiments/real/reference/`"
    origins = [
        ("`choose` on the real sets", "**Out of fold**: its ranker was fitted without the set's family"),
        ("`choose` on the shapes", "The shipped ranker, which is fitted on none of them"),
        ("Peers on the real sets", "Measured in this run" if study.peers else on_file),
        ("Peers on the shapes, and `choose` 0.1", on_file),
    ]
    yield markdown_rows(origins, ["Figures", "Come from"])
    yield (
        "A real set is *within reach* when some partition is known to reach an ARI of 0.5 on it. That was "
        "judged with the kinds of partition that `choose` proposes, which favours it, so all sets are "
        "shown too."
    )


def _agreement(study: RealStudy) -> Iterable[str]:
    yield "## Mean ARI"
    yield "![Each method's mean ARI, with its interval](figures/agreement.png)"
    table = study.tables["agreement"].query(f"domain == '{EVERY_DOMAIN}'")
    totals = table.groupby("collection", sort=False)["sets"].max()
    cells = {
        (row["method"], row["collection"]): _interval(row, ".3f") + _if_fewer(row, totals[row["collection"]])
        for row in table.to_dict("records")
    }
    rows = [
        (TITLES[method], *(cells.get((method, name), "-") for name in totals.index))
        for method in table["method"].unique()
    ]
    yield markdown_rows(rows, ["Method", *(f"{_capital(name)} ({sets})" for name, sets in totals.items())])


def _lead(study: RealStudy) -> Iterable[str]:
    yield "## Against the best peer, by domain"
    yield "The best automatic peer is picked with hindsight on each line. The lead is paired, set by set."
    rows = [
        (
            *(row[column] for column in ("collection", "domain", "sets")),
            f"{row['choose_ari']:.3f}",
            f"{row['peer_ari']:.3f} ({TITLES[row['best_peer']]})",
            _interval(row, "+.3f"),
        )
        for row in study.tables["lead"].to_dict("records")
    ]
    yield markdown_rows(rows, ["Sets", "Domain", "Count", "choose", "Best peer", "Lead"])


def _cluster_counts(study: RealStudy) -> Iterable[str]:
    yield "## The number of clusters"
    yield "Counts of sets, with k compared with the number of classes."
    for name, table in study.tables["cluster_counts"].groupby("collection", sort=False):
        total = table["sets"].max()
        rows = [
            (
                TITLES[str(method)] + _if_fewer(own.iloc[0], total),
                *(_interval(row, ".0f") for row in own.to_dict("records")),
            )
            for method, own in table.groupby("method", sort=False)
        ]
        yield markdown_rows(
            rows, [f"{_capital(name)} ({total})", *table["outcome"].drop_duplicates().map(_OUTCOMES)]
        )


def _ones(study: RealStudy) -> Iterable[str]:
    yield "## Where `choose` answers 1"
    ones = study.tables["answers"].query(f"method == '{CHOOSE}' and k == 1 and domain != '{SHAPES}'")
    rows = []
    for name, part in {WITHIN_REACH: ones[ones["within_reach"]], ALL_REAL: ones}.items():
        surest = part.nlargest(1, "confidence")[["confidence", "set"]].to_numpy()
        mean = f"{part['confidence'].mean():.2f}" if len(part) else "-"
        rows.append((name, len(part), mean, next((f"{top:.2f} ({at})" for top, at in surest), "-")))
    yield markdown_rows(rows, ["Sets", "Answers of 1", "Mean confidence", "Highest confidence"])


def _seeds(study: RealStudy) -> Iterable[str]:
    seeds = study.tables["seeds"]
    if seeds.empty:
        return
    yield f"## Agreement over {SEEDS} seeds"
    mean = dict(
        zip(("value", "low", "high"), mean_with_interval(seeds["agreement"], seeds["family"]), strict=True)
    )
    steady = (seeds["least_k"] == seeds["most_k"]).sum()
    yield (
        f"On the {len(seeds)} real sets within reach, the partitions of two seeds agree with a mean ARI of "
        f"{_interval(mean, '.3f')}. All seeds give the same k on {steady} of them. The least steady:"
    )
    rows = [
        (row["set"], f"{row['agreement']:.2f}", row["least_k"], row["most_k"])
        for row in seeds.nsmallest(_LEAST_STEADY_SHOWN, "agreement").to_dict("records")
    ]
    yield markdown_rows(rows, ["Set", "Mean ARI", "Least k", "Most k"])


def _files(study: RealStudy) -> Iterable[str]:
    yield "## Files"
    files = {
        "answers seeds": "Each method's ARI and k on each set, and each set's agreement over seeds",
        "agreement lead cluster_counts": "The tables above, with every method's ARI in every domain",
        "versions": "What this run was made with",
    }
    yield file_list(files)


def _interval(row: Any, layout: str) -> str:
    ends = "" if math.isnan(row["low"]) else f" ({row['low']:{layout}} to {row['high']:{layout}})"
    return f"{row['value']:{layout}}{ends}"


def _if_fewer(row: Any, total: int) -> str:
    return f", on {row['sets']} sets" if row["sets"] < total else ""


def _capital(name: object) -> str:
    return str(name).capitalize()
