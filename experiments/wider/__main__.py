"""A quick look at some groups of rules on some sets. It shares the study's cache, and writes no results."""

import argparse
import sys

from experiments.runner import worker_processes
from experiments.wider.catalogue import GROUPS, load_sets, set_names
from experiments.wider.outcomes import measure
from experiments.wider.summaries import calibration, hit_rates, picks


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m experiments.wider", description=__doc__)
    add = parser.add_argument
    add("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    add("--sets", nargs="+", default=["*"], help="generated, unclustered, public, or names such as 'sipu/*'")
    add("--picks", action="store_true", help="also list each rule's k on each set")
    add("--jobs", type=int, metavar="N", help="worker processes")
    add("--offline", action="store_true", help="download nothing")
    options = parser.parse_args(arguments)
    if unknown := [pattern for pattern in options.sets if not set_names([pattern])]:
        parser.error(f"no set matches {', '.join(unknown)}")
    if options.jobs == 0:
        parser.error("--jobs cannot be 0")
    sets, missing = load_sets(set_names(options.sets), options.offline)
    if missing:
        print(f"{len(missing)} sets are missing. {next(iter(missing.values()))}", file=sys.stderr)
        return 2
    with worker_processes(options.jobs) as executor:
        outcomes = measure(sets, executor, options.groups)
    for summary in (hit_rates, calibration, picks) if options.picks else (hit_rates, calibration):
        if len(table := summary(outcomes)):
            print(table.to_string(index=False, na_rep="-"), end="\n\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
