"""`--check`: does a quick, fixed subset of the wider study give the picks that are on file?

`choose` is meant to change as its ranker is refitted, so it need only be right often enough.
"""

from concurrent.futures import Executor
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from experiments.regression import absent_files, table_differences
from experiments.report.wider_claim import WIDER, WIDER_LINK
from experiments.wider.catalogue import load_sets, set_names
from experiments.wider.outcomes import Outcomes, measure
from experiments.wider.summaries import picks, ranks

# One small set of every family, a few with more clusters or columns, and small public ones.
QUICK = (
    "generated/*_k4_d5", "generated/plain_k12_d2", "generated/mixed_k20_d10", "generated/plain_k3_d30",
    "unclustered/*_d2_1",
    "fcps/hepta", "graves/zigzag_noisy", "other/iris", "sipu/pathbased", "sipu/r15", "uci/wine", "wut/x2",
)  # fmt: skip
# 19 of the 25 sets. A refit may lose a close call or two, but a real fault falls well below it.
LEAST_HIT_RATE = 0.75
_PICKS, _RANKING = f"{WIDER}/picks", f"{WIDER}/quick_ranking"


def quick_ranking(outcomes: Outcomes) -> pd.DataFrame:
    answers = outcomes.answers[outcomes.answers["set"].isin(set_names(QUICK))]
    right = answers.groupby("rule", sort=False)["right"].sum()
    return pd.DataFrame({"right": right, "rank": ranks(right)}).reset_index()


def wider_differences(results: Path, executor: Executor, offline: bool = False) -> list[str]:
    """Nothing is compared in a results folder that neither holds the wider study nor speaks of it."""
    page = results / "README.md"
    if not (results / WIDER).exists() and not (page.is_file() and WIDER_LINK.encode() in page.read_bytes()):
        print(f"{results} holds no wider study, so only the replication is checked.")
        return []
    if absent := absent_files(results, (_PICKS, _RANKING)):
        return absent
    sets, missing = load_sets(set_names(QUICK), offline)
    if missing:
        return [f"{name} is missing. {advice}" for name, advice in missing.items()]
    with TemporaryDirectory() as empty:  # a check trusts no cache
        outcomes = measure(sets, executor, cache=Path(empty))
    pinned = picks(outcomes).drop(columns=["choose", "confidence"])
    # A rank would move with `choose`; the counts behind the others' order do not.
    counts = quick_ranking(outcomes).query("rule != 'choose'").drop(columns="rank")
    return [
        *table_differences(pinned, results, _PICKS, ["set"], whole=False),
        *table_differences(counts, results, _RANKING, ["rule"], whole=False),
        *_below_the_floor(outcomes),
    ]


def _below_the_floor(outcomes: Outcomes) -> list[str]:
    answers = outcomes.answers.query("rule == 'choose'")
    if answers["right"].mean() >= LEAST_HIT_RATE:
        return []
    misses = ", ".join(f"{name} ({k})" for name, k in answers.query("not right")[["set", "k"]].to_numpy())
    count = f"{answers['right'].sum()} of {len(answers)}"
    return [f"choose is right on {count} sets, under the floor of {LEAST_HIT_RATE:.0%}. It misses {misses}."]
