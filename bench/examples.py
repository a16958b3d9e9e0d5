#!/usr/bin/env python3
"""Scores gpuwhy's findings and predictions on examples/. Exits 1 if a target is missed."""

import argparse
import json
import shutil
import sys
from pathlib import Path

from examples_runs import measure
from examples_table import read_result, summary

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def main() -> int:
    manifest = json.loads((EXAMPLES / "manifest.json").read_text(encoding="utf-8"))
    names = [Path(file).stem for file in manifest]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuwhy", default=str(EXAMPLES.parent / "build/bin/gpuwhy"))
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--out", type=Path, metavar="DIR", help="run, and keep the results here")
    mode.add_argument("--reuse", type=Path, metavar="DIR", help="judge kept results; needs no GPU")
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument(
        "--together", type=int, default=4, metavar="N", help="recorded jobs that import at once"
    )
    args = parser.parse_args()
    if not (found := shutil.which(args.gpuwhy)):
        parser.error(f"--gpuwhy: {args.gpuwhy} is not a program")
    if args.reuse and not args.reuse.is_dir():
        parser.error(f"--reuse: {args.reuse} is not a folder")
    if args.together < 1:
        parser.error("--together must be 1 or more")

    gpuwhy, folder = Path(found).absolute(), (args.out or args.reuse).resolve()
    examples = {
        EXAMPLES / file: manifest[file] for file in manifest if Path(file).stem in args.only
    }
    if args.out:
        folder.mkdir(parents=True, exist_ok=True)
        for source in examples:
            shutil.copyfile(source, folder / f"{source.stem}.source.txt")
        measure(examples, gpuwhy, folder, args.together)

    results = [read_result(source, fault, gpuwhy, folder) for source, fault in examples.items()]
    text, met = summary(results)
    try:
        (folder / "table.md").write_text(text, encoding="utf-8")
    except OSError as error:
        print(f"The table was not saved: {error}", file=sys.stderr)
    print("\n" + text, end="")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
