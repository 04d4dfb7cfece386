"""Time crt beside Mitsuba 3, OSPRay, Cycles, Open3D and fresnel, and print Markdown tables.

Needs trimesh. Peers are optional. The exit status is 1 if results disagree or a case fails.
"""

import argparse
import dataclasses
import json
import os
import platform
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.agreement import Verdict
from benchmarks.harness import Bench
from benchmarks.sections import SECTIONS
from benchmarks.tables import Case, Row, Table, markdown
from benchmarks.worker import WorkerError


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    tables = _chosen_tables(parser, args.sections, args.only)
    if args.json and not args.json.parent.is_dir():
        parser.error(f"--json: there is no folder {args.json.parent}")
    bench = Bench(args.threads, args.rounds or (2 if args.quick else 5), args.quick)
    for name, python in ("fresnel", args.fresnel_python), ("Cycles", args.cycles_python):
        if python:
            bench.pythons[name] = os.path.abspath(shutil.which(python) or python)
    bench.find_renderers()
    if "crt" in bench.missing:
        sys.exit(f"crt cannot be imported: {bench.missing['crt']}")

    setting = _setting(bench)
    print("".join(f"- {name}: {value}\n" for name, value in setting.items()), flush=True)
    results = {}
    for table in tables:
        results[table.title] = {name: _measure(case, bench) for name, case in table.cases.items()}
        print(markdown(table, results[table.title]), flush=True)
        if args.json:
            document = {"setting": setting, "tables": results}
            args.json.write_text(json.dumps(document, indent=1, default=dataclasses.asdict))
    failures = [name for rows in results.values() for name, row in rows.items() if _failed(row)]
    if failures:
        print(f"Failed or disagreed: {', '.join(failures)}", file=sys.stderr)
    return 1 if failures else 0


def _parser() -> argparse.ArgumentParser:
    def positive(text: str) -> int:
        if int(text) < 1:
            raise ValueError(text)
        return int(text)

    contents = (
        textwrap.fill(
            " ".join(_names(tables)), 80, initial_indent=f"  {name:10}", subsequent_indent=" " * 12
        )
        for name, tables in SECTIONS.items()
    )
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="sections, and their cases:\n" + "\n".join(contents),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="listed below, or `all` (default: render)")
    add("--only", nargs="+", default=[], metavar="NAME", help="run only these cases")
    add("--rounds", type=positive, metavar="N", help="timed rounds (default: 5, or 2 if quick)")
    add("--threads", type=positive, default=2, metavar="N", help="for each renderer (default: 2)")
    add("--quick", action="store_true", help="small sizes, to try the harness")
    add("--json", type=Path, metavar="PATH", help="also write the results here")
    add("--fresnel-python", metavar="PATH", help="an interpreter that has fresnel")
    add("--cycles-python", metavar="PATH", help="an interpreter that has bpy")
    return parser


def _names(tables: Iterable[Table]) -> list[str]:
    return [name for table in tables for name in table.cases]


def _chosen_tables(
    parser: argparse.ArgumentParser, sections: list[str], only: list[str]
) -> list[Table]:
    if unknown := set(sections) - {*SECTIONS, "all"}:
        parser.error(f"no section {', '.join(sorted(unknown))}; there are {', '.join(SECTIONS)}")
    sections = list(SECTIONS) if "all" in sections else sections or ["render"]
    tables = [table for section in dict.fromkeys(sections) for table in SECTIONS[section]]
    if unknown := set(only) - set(_names(tables)):
        parser.error(f"no case {', '.join(sorted(unknown))} in {', '.join(sections)}; see --help")

    def narrowed(table: Table) -> Table:
        cases = {name: case for name, case in table.cases.items() if name in only or not only}
        return dataclasses.replace(table, cases=cases)

    return [table for table in map(narrowed, tables) if table.cases]


def _setting(bench: Bench) -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    processor = models[0] if models else platform.processor()
    system = f"{platform.system()} {platform.machine()}"
    sizes = ", QUICK SIZES" if bench.quick else ""
    return {
        "Machine": f"{processor}, {os.cpu_count()} logical cores, {system}",
        "Method": f"{bench.threads} threads, best of {bench.rounds} interleaved rounds{sizes}",
        "Python": f"{platform.python_version()}, NumPy {np.__version__}",
        **bench.versions,
        **{name: f"missing ({reason})" for name, reason in bench.missing.items()},
    }


def _measure(case: Case, bench: Bench) -> Row:
    try:
        with bench.resources:
            return case(bench)
    except WorkerError as error:
        print(error, file=sys.stderr)
        return {"error": str(error).strip().splitlines()[-1]}


def _failed(row: Row) -> bool:
    return "error" in row or any(isinstance(c, Verdict) and not c.agree for c in row.values())


if __name__ == "__main__":
    sys.exit(main())
