"""Write the wider study's folder."""

from pathlib import Path

from experiments.report.folder import write_files
from experiments.report.formats import to_csv
from experiments.report.provenance import versions
from experiments.wider.fingerprints import LIBRARIES
from experiments.wider.report.page import page
from experiments.wider.study import WiderStudy


def write_wider(study: WiderStudy, folder: Path) -> None:
    from experiments.wider.report.figures import FIGURES  # --check never draws

    tables = study.tables | {"versions": versions(LIBRARIES)}
    texts = {f"{name}.csv": to_csv(table) for name, table in tables.items()} | {"README.md": page(study)}
    write_files(folder, texts, {name: draw(study) for name, draw in FIGURES.items()})
