"""The executor for `--scheduler`: the workers of a Dask cluster, which need only whichk installed."""

import tempfile
import zipfile
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_STUDY = ("datasets", "experiments", "indices", "paper_tables")


@contextmanager
def dask_workers(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise OSError("--scheduler needs Dask: install whichk with its extra, [dask].") from None

    with Client(address, timeout=10, set_as_default=False) as client, tempfile.TemporaryDirectory() as folder:
        # The study's folders are not importable from an installed whichk, so they travel with the work.
        archive = Path(folder) / "whichk_study_code.zip"
        with zipfile.ZipFile(archive, "w") as files:
            for source in (source for name in _STUDY for source in (_ROOT / name).rglob("*.py")):
                files.write(source, source.relative_to(_ROOT))
        client.upload_file(str(archive))
        yield client.get_executor(pure=False)
