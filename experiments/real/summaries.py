"""The study's tables. They read answers that have been joined to the descriptions of their sets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from experiments.real.recorded import CHOOSE, NOT_PEERS
from experiments.real.suite import ALL_REAL, SHAPES, WITHIN_REACH

NEAR = 1.5  # a k within this factor of the number of classes is near it
EVERY_DOMAIN = "all"
_RESAMPLES = 5000  # enough to settle the ends of an interval to about 0.002
_INTERVAL = ["value", "low", "high"]


def mean_with_interval(values: "pd.Series[float]", families: "pd.Series[str]") -> tuple[float, float, float]:
    """The mean over sets, and its 95% interval from resampling whole families. One family gives none."""
    sums, sizes = values.groupby(families).agg(["sum", "size"]).to_numpy().T
    drawn = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    means = sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1)
    low, high = np.quantile(means, [0.025, 0.975]) if len(sums) > 1 else (np.nan, np.nan)
    return float(values.mean()), float(low), float(high)


def collections(answers: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    shape = answers["domain"] == SHAPES
    members = {WITHIN_REACH: answers["within_reach"], ALL_REAL: ~shape, SHAPES: shape}
    return ((name, answers[member]) for name, member in members.items() if member.any())


def _by_domain(answers: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    for name, part in collections(answers):
        yield name, EVERY_DOMAIN, part
        if name != SHAPES:
            yield from ((name, str(domain), some) for domain, some in part.groupby("domain"))


def agreement(answers: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean ARI, on the sets that it answers."""
    rows = [
        (name, domain, method, len(own), *mean_with_interval(own["ari"], own["family"]))
        for name, domain, part in _by_domain(answers)
        for method, own in part.groupby("method", sort=False)
    ]
    return pd.DataFrame(rows, columns=["collection", "domain", "method", "sets", *_INTERVAL]).round(4)


def lead(answers: pd.DataFrame) -> pd.DataFrame:
    """The ARI of `choose` less that of the peer with the best mean, paired on the sets that both answer."""
    rows = []
    for name, domain, part in _by_domain(answers):
        best = part[~part["method"].isin(NOT_PEERS)].groupby("method")["ari"].mean().idxmax()
        ours, theirs = (part[part["method"] == method].set_index("set") for method in (CHOOSE, best))
        ours = ours.loc[theirs.index]
        difference = mean_with_interval(ours["ari"] - theirs["ari"], ours["family"])
        rows.append((name, domain, len(ours), ours["ari"].mean(), best, theirs["ari"].mean(), *difference))
    columns = ["collection", "domain", "sets", "choose_ari", "best_peer", "peer_ari", *_INTERVAL]
    return pd.DataFrame(rows, columns=columns).round(4)


def cluster_counts(answers: pd.DataFrame) -> pd.DataFrame:
    """On how many real sets k is the number of classes, near it, or 1."""
    rows = []
    for name, part in collections(answers[answers["domain"] != SHAPES]):
        for method, own in part.groupby("method", sort=False):
            k, classes = own["k"], own["true_k"]
            outcomes = {
                "exact": k == classes,
                "near": (k <= NEAR * classes) & (classes <= NEAR * k),
                "one": k == 1,
            }
            for outcome, met in outcomes.items():
                counts = np.multiply(len(own), mean_with_interval(met.astype(float), own["family"]))
                rows.append((name, method, outcome, len(own), *counts.round()))
    return pd.DataFrame(rows, columns=["collection", "method", "outcome", "sets", *_INTERVAL])
