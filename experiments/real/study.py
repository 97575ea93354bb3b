"""Run the real suite, and name the tables that come out."""

from concurrent.futures import Executor
from dataclasses import dataclass

import pandas as pd

from experiments.real import summaries
from experiments.real.answers import answers, seed_agreement
from experiments.real.peers import peer_versions
from experiments.real.suite import Suite


@dataclass(frozen=True)
class RealStudy:
    tables: dict[str, pd.DataFrame]  # by file name, without the suffix
    missing: dict[str, str]  # what to do about each set that could not be had
    peers: dict[str, str]  # the versions of the peers' packages; empty if their figures are those on file


def run_real(suite: Suite, executor: Executor, run_peers: bool = False) -> RealStudy:
    sets = suite.described()
    found = answers(suite, executor, run_peers).join(sets, on="set")
    tables = {
        "agreement": summaries.agreement(found),
        "lead": summaries.lead(found),
        "cluster_counts": summaries.cluster_counts(found),
        "seeds": seed_agreement(suite, executor).join(sets["family"], on="set").round(4),
        "answers": found.round(4),
    }
    return RealStudy(tables, suite.missing, peer_versions() if run_peers else {})
