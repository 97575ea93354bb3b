"""The real suite alone, on all of its sets or some. It shares the cache of `run_all.py --full`."""

import argparse
import sys
from pathlib import Path

from experiments.real.folder import write_real
from experiments.real.page import page
from experiments.real.study import run_real
from experiments.real.suite import load_suite, matching
from experiments.report.folder import SUBFOLDER_FILES, check_ours
from experiments.runner import worker_processes


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m experiments.real", description=__doc__)
    add = parser.add_argument
    add("--sets", nargs="+", default=["*"], help="names such as 'mixed/*' or numeric/wine")
    add("--out", type=Path, metavar="DIR", help="write the page, tables and figure there, and print nothing")
    add("--peers", action="store_true", help="run the peers, instead of reading their figures on file")
    add("--jobs", type=int, metavar="N", help="worker processes")
    add("--offline", action="store_true", help="download nothing")
    options = parser.parse_args(arguments)
    if unknown := [pattern for pattern in options.sets if not matching([pattern])]:
        parser.error(f"no set matches {', '.join(unknown)}")
    if options.jobs == 0:
        parser.error("--jobs cannot be 0")
    suite = load_suite(matching(options.sets), options.offline)
    try:
        if options.out:
            check_ours(options.out, SUBFOLDER_FILES)
        if suite.missing:
            raise OSError(f"{len(suite.missing)} sets are missing. {next(iter(suite.missing.values()))}")
        with worker_processes(options.jobs) as executor:
            study = run_real(suite, executor, options.peers)
        if options.out:
            write_real(study, options.out)
        else:
            print(page(study))
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
