#!/usr/bin/env python3
"""Scores gpuwhy's findings and predictions on examples/. Exits 1 if a target is missed."""

from __future__ import annotations

import argparse
import json
import shutil
import sys
from pathlib import Path

from examples_runs import Schedule, measure
from examples_table import read_result, summary

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def read_set(folder: Path, only: list[str] | None) -> dict[Path, list[str]]:
    """Each chosen job's source, and the findings that it should get, the first one first."""
    manifest = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
    if not isinstance(manifest, dict) or not manifest:
        raise ValueError("manifest.json must map file names to findings")
    if absent := [file for file in manifest if not (folder / file).is_file()]:
        raise ValueError(f"manifest.json lists missing files: {', '.join(absent)}")
    names = [Path(file).stem for file in manifest]
    if unknown := [name for name in only or [] if name not in names]:
        raise ValueError(f"no job named {', '.join(unknown)}; choose from {', '.join(names)}")
    chosen = only or names
    return {
        folder / file: [faults] if isinstance(faults, str) else list(faults or [])
        for file, faults in manifest.items()
        if Path(file).stem in chosen
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuwhy", default=str(EXAMPLES.parent / "build/bin/gpuwhy"))
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--out", type=Path, metavar="DIR", help="run, and keep the results here")
    mode.add_argument("--reuse", type=Path, metavar="DIR", help="judge kept results; needs no GPU")
    parser.add_argument(
        "--set", type=Path, default=EXAMPLES, metavar="DIR", help="jobs and their manifest.json"
    )
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument(
        "--together", type=int, default=4, metavar="N", help="examples that import at once"
    )
    parser.add_argument(
        "--warm-together", type=int, default=2, metavar="N", help="timed jobs on the GPU at once"
    )
    parser.add_argument(
        "--repeats", type=int, default=3, metavar="N", help="timed pairs of faulty and fixed runs"
    )
    parser.add_argument(
        "--record-fixed", action="store_true", help="check that the fixed jobs lose their finding"
    )
    args = parser.parse_args()
    if not (found := shutil.which(args.gpuwhy)):
        parser.error(f"--gpuwhy: {args.gpuwhy} is not a program")
    if args.reuse and not args.reuse.is_dir():
        parser.error(f"--reuse: {args.reuse} is not a folder")
    if min(args.together, args.warm_together, args.repeats) < 1:
        parser.error("--together, --warm-together and --repeats must be 1 or more")
    try:
        examples = read_set(args.set.resolve(), args.only)
    except (OSError, ValueError) as error:
        parser.error(f"--set {args.set}: {error}")

    gpuwhy, folder = Path(found).absolute(), (args.out or args.reuse).resolve()
    if args.out:
        folder.mkdir(parents=True, exist_ok=True)
        for source in examples:
            shutil.copyfile(source, folder / f"{source.stem}.source.txt")
        schedule = Schedule(args.repeats, args.together, args.warm_together, args.record_fixed)
        measure(examples, gpuwhy, folder, schedule)

    results = [read_result(source, faults, gpuwhy, folder) for source, faults in examples.items()]
    text, met = summary(results)
    try:
        (folder / "table.md").write_text(text, encoding="utf-8")
    except OSError as error:
        print(f"The table was not saved: {error}", file=sys.stderr)
    print("\n" + text, end="")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
