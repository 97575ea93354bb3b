"""Claim C1 in the wider study. Both results pages show it, and the main one reads it from file."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from experiments.report.formats import Bold, markdown_rows
from paper_tables.names import INDEX_TITLES
from paper_tables.verdicts import NO_VERDICT, REPRODUCED

WIDER = "wider"  # the subfolder of the results
WIDER_LINK = f"({WIDER}/README.md)"


def wider_section(results: Path) -> Iterable[str]:
    yield "## C1 on many more sets"
    if (path := results / WIDER / "c1.csv").is_file():
        yield from c1_blocks(pd.read_csv(path))
        yield f"[The wider study]{WIDER_LINK} has every rule, and explains these sets."
    else:
        yield "The wider study has not been run into this folder. `python run_all.py --full` runs it."


def c1_blocks(verdicts: pd.DataFrame) -> Iterable[str]:
    deciding = set(verdicts.loc[verdicts["decides"], "verdict"])
    if NO_VERDICT in deciding:
        finding = "There is no verdict on C1, because sets are missing."
    else:
        finding = f"C1 {'survives' if deciding == {REPRODUCED} else 'does not survive'} the wider study."
    yield (
        f"**{finding}** The criterion was fixed beforehand: with the paper's seeding, CH and I must each be "
        "right more often than each of the other five indices, both on the generated and on the varied "
        "public sets that are within k-means' reach. Those two lines are bold. Cells count right answers."
    )
    rows = [
        (
            *map(Bold if row["decides"] else str, (row["collection"], row["partitions"])),
            *(row[column] for column in ("sets", *INDEX_TITLES)),
            f"{row['held']} of {row['checks']}" if row["sets"] else "-",
        )
        for row in verdicts.to_dict("records")
    ]
    yield markdown_rows(rows, ["Sets", "Partitions", "Of", *INDEX_TITLES.values(), "Checks that hold"])
