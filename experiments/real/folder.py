"""Write the real suite's folder."""

from pathlib import Path

from experiments.real.page import page
from experiments.real.study import RealStudy
from experiments.report.folder import write_files
from experiments.report.formats import to_csv
from experiments.report.provenance import versions
from experiments.wider.fingerprints import LIBRARIES

REAL = "real"


def write_real(study: RealStudy, folder: Path) -> None:
    from experiments.real.figure import agreement  # --check never draws

    tables = study.tables | {"versions": versions((*LIBRARIES, *study.peers))}
    texts = {f"{name}.csv": to_csv(table) for name, table in tables.items()} | {"README.md": page(study)}
    write_files(folder, texts, {"agreement": agreement(study)})
