"""Runs the benchmarks' suites, from the repository's root. docs/benchmarks.md says what each measures."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.figures import Figures, show_gaps
from benchmarks.peers.calling import Peers

# In the order in which they run, with the options that each cannot do without.
SUITES = {
    **dict.fromkeys(["start", "jobs", "uploads", "results", "predict", "methods"], ()),
    **dict.fromkeys(["peers", "objectives"], ("peers",)),
    **dict.fromkeys(["scale", "sweeps", "load", "recovery", "chaos", "devices"], ()),
    **dict.fromkeys(["auto", "quality"], ("data",)),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"By default all: {', '.join(SUITES)}.")
    parser.add_argument("--peers", help="A Python interpreter that has the peers.")
    parser.add_argument("--data", type=Path, help="A folder of labelled data sets.")
    parser.add_argument("--only", default="", help="A regular expression for the cases to run.")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    peers, every_figure = args.peers and Peers(args.peers), []
    for suite in args.suites or SUITES:
        print(f"\n== {suite}", flush=True)
        if missing := [option for option in SUITES[suite] if not getattr(args, option)]:
            print(f"Left out: it needs --{missing[0]}.")
            continue
        figures = Figures(suite)
        import_module(f"benchmarks.suites.{suite}").run(Bench(figures, peers, args.data, args.only))
        every_figure += figures.all
    show_gaps(every_figure)


if __name__ == "__main__":
    main()
