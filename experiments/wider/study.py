"""Run the wider study, and name the tables that come out."""

from concurrent.futures import Executor
from dataclasses import dataclass

import pandas as pd

from experiments.wider import summaries
from experiments.wider.catalogue import load_sets, set_names
from experiments.wider.claim import c1_verdicts
from experiments.wider.guard import quick_ranking
from experiments.wider.outcomes import GENERATED, GENERATED_IN_REACH, Outcomes, measure


@dataclass(frozen=True)
class WiderStudy:
    tables: dict[str, pd.DataFrame]  # by file name, without the suffix
    missing: dict[str, str]  # what to do about each public set that could not be had


def run_wider(executor: Executor, offline: bool = False) -> WiderStudy:
    sets, missing = load_sets(set_names(), offline)
    return summarise(measure(sets, executor), missing)


def summarise(outcomes: Outcomes, missing: dict[str, str]) -> WiderStudy:
    whole = {
        name: answers
        for name, answers in outcomes.collections().items()
        if not missing or name in (GENERATED, GENERATED_IN_REACH)
    }
    tables = {
        "c1": c1_verdicts(whole),
        "hit_rates": summaries.hit_rates(outcomes),
        "by_factor": summaries.by_factor(outcomes),
        "calibration": summaries.calibration(outcomes),
        "partitions": summaries.partition_quality(outcomes),
        "sets": outcomes.sets.reset_index(),
        "picks": summaries.picks(outcomes),
        "quick_ranking": quick_ranking(outcomes),
    }
    return WiderStudy(tables, missing)
