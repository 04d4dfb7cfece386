"""What a section is made of, and how its results are written."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from benchmarks.agreement import Verdict
from benchmarks.harness import Bench, Laps

MAX_COLUMNS = 8  # a wider table is printed on its side


@dataclass(frozen=True)
class Ratio:
    """How many times better crt did. There is no value where the results disagree."""

    value: float | None
    peer: str | None = None  # none where crt is compared with itself

    def __str__(self) -> str:
        return "withheld" if self.value is None else f"**{self.value:.2f}x**"


Cell = str | int | float | Ratio | Verdict | None
Row = dict[str, Cell]
Case = Callable[[Bench], Row]


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    cases: Mapping[str, Case]  # one row each, by the name that `--only` takes


def each(names: Iterable[str], measure: Callable[[str, Bench], Row]) -> dict[str, Case]:
    return {name: partial(measure, name) for name in names}


def ratio(costs: Mapping[str, float], verdict: Verdict | None) -> Ratio | None:
    """The least of the peers' costs over crt's; nothing without a peer."""
    peers = {name: cost for name, cost in costs.items() if name != "crt"}
    if not peers or verdict is None:
        return None
    best = min(peers, key=peers.__getitem__)
    return Ratio(peers[best] / costs["crt"] if verdict.agree else None, best)


def gain(slower: float, faster: float, verdict: Verdict) -> Ratio:
    """A ratio between two ways to run crt."""
    return Ratio(slower / faster if verdict.agree else None)


def seconds(laps: Mapping[str, Laps]) -> dict[str, float]:
    return {name: lap.seconds for name, lap in laps.items()}


def columns(unit: str, values: Mapping[str, Cell]) -> Row:
    return {f"{name} {unit}": value for name, value in values.items()}


def rates(unit: str, amount: float, laps: Mapping[str, Laps]) -> Row:
    return columns(unit, {name: amount / lap.seconds for name, lap in laps.items()})


def markdown(table: Table, rows: Mapping[str, Row]) -> str:
    # The fullest row sets the order, so that a peer's column stays beside its fellows.
    fullest_first = sorted(rows.values(), key=len, reverse=True)
    headings = [name for row in fullest_first for name, cell in row.items() if cell is not None]
    headings = list(dict.fromkeys(headings))
    lines = [["", *headings]]
    lines += [[name, *(_text(row.get(h)) for h in headings)] for name, row in rows.items()]
    if len(headings) > MAX_COLUMNS:
        lines = [list(column) for column in zip(*lines, strict=True)]
    lines.insert(1, ["---"] + ["---:"] * (len(lines[0]) - 1))
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"### {table.title}\n\n{table.note}\n\n{grid}\n"


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return "" if cell is None else str(cell)
