"""The other methods' figures on file, which `reference/README.md` describes."""

from pathlib import Path

import pandas as pd

CHOOSE, RELEASED = "choose", "whichk_0.1"
TITLES = {
    CHOOSE: "choose",
    RELEASED: "choose 0.1",
    "silhouette": "k-means, silhouette",
    "gmm_bic": "Gaussian mixture, BIC",
    "hdbscan": "HDBSCAN",
    "hdbscan_default": "HDBSCAN, defaults",
    "plscan": "PLSCAN",
    "leiden": "Leiden",
    "umap_hdbscan": "UMAP + HDBSCAN",
    "evoc": "EVoC",
    "genie_told_k": "Genie, told k",
}
# Shown for scale, but never the best peer: ourselves, and one that is told the answer.
NOT_PEERS = (CHOOSE, RELEASED, "genie_told_k")


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("reference") / f"{name}.csv")


def shape_names() -> list[str]:
    return list(_table("shapes")["set"])


def recorded_answers() -> pd.DataFrame:
    """`set`, `method`, `ari` and, on the real sets, `k`. A set that a method refuses has no row."""
    answers = [
        table[["set"]].assign(method=method, ari=table[method], k=table.get(f"k_{method}", float("nan")))
        for table in (_table("real"), _table("shapes"))
        for method in TITLES
        if method in table
    ]
    found = pd.concat(answers, ignore_index=True).dropna(subset="ari")
    return found.assign(k=found["k"].clip(lower=1))  # no cluster at all leaves one group
