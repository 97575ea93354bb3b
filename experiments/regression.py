"""`--check`: does a fresh run give the picks, rankings and verdicts that are on file?"""

import csv
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from experiments.report.formats import to_csv

# The tables to compare, and the columns that name a row. All are counts, so they must match exactly.
KEYS = {
    "verdicts": ["claim"],
    "ranking": ["sets", "index"],
    "table2": ["dataset"],
    "table4": ["dataset"],
    "hit_rates": ["reading", "dataset", "index"],
    "gap_hit_rates": ["arrangement", "gap", "index"],
    "gap_verdicts": ["arrangement", "gap"],
    "reading_verdicts": ["reading", "claim", "verdict"],
    "reading_picks": ["reading", "dataset", "index", "k"],
}
_SHOWN = 12  # differences for each table

Rows = dict[str, dict[str, str]]


def absent_files(folder: Path, names: Iterable[str] = KEYS) -> list[str]:
    return [f"{path} does not exist." for name in names if not (path := folder / f"{name}.csv").is_file()]


def differences(tables: Mapping[str, pd.DataFrame], folder: Path) -> list[str]:
    return [line for name, key in KEYS.items() for line in table_differences(tables[name], folder, name, key)]


def table_differences(
    table: pd.DataFrame, folder: Path, name: str, key: list[str], whole: bool = True
) -> list[str]:
    """Unless `table` is `whole`, the file may hold further rows."""
    before = _rows((folder / f"{name}.csv").read_text("utf-8-sig", errors="replace"), key)
    now = _rows(to_csv(table), key)
    found = list(_compare({row: cells for row, cells in before.items() if whole or row in now}, now))
    more = [f"{name}.csv: and {len(found) - _SHOWN} more"] if len(found) > _SHOWN else []
    return [f"{name}.csv, {line}" for line in found[:_SHOWN]] + more


def _rows(text: str, key: list[str]) -> Rows:
    rows = csv.DictReader(text.splitlines(), restval="")
    return {" / ".join(row.get(column, "?") for column in key): row for row in rows}


def _compare(before: Rows, now: Rows) -> Iterator[str]:
    for name in before | now:
        if name not in now or name not in before:
            yield f"{name}: {'only on file' if name in before else 'not on file'}"
        elif changes := [
            f"{column} was {before[name].get(column, 'absent')}, now {cell}"
            for column, cell in now[name].items()
            if cell != before[name].get(column)
        ]:
            yield f"{name}: {'; '.join(changes)}"
