"""Holds a run's text, JSON, CSV and summary against each other, under seeded random filters.

    same_numbers.py GPUPATH FOLDER TRIALS [SUMMARY]
"""
import csv
import json
import math
import random
import re
import subprocess
import sys
from typing import Any, Dict, List

Row = Dict[str, Any]

UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "us": 1e-6, "ms": 1e-3, "s": 1}
# What each heading shows, and its unit in bytes or seconds.
HEADINGS: Dict[str, Dict[str, float]] = {
    "Messages": {"messages": 1}, "Count": {"transfers": 1, "calls": 1}, "Bytes": {"bytes": 1},
    "Moving": {"move_us": 1e-6}, "GB/s": {"gb_per_s": 1}, "Cost others": {"caused_s": 1},
    "In MPI": {"mpi_us": 1e-6, "mpi_s": 1}, "For others": {"late_us": 1e-6, "wait_s": 1},
}
IN_TEXT = ["paths", "links", "sizes", "sites", "calls", "ranks", "nodes"]


def report(*options: str) -> str:
    command = [sys.argv[1], "report", sys.argv[2], *options]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def shows(cell: str, value: float) -> bool:
    """Whether the cell is that value, to the digits that it has."""
    number, _, unit = cell.strip(" *+").partition(" ")
    step = 10.0 ** -len(number.partition(".")[2]) * UNITS.get(unit, 1)
    return abs(float(number) * UNITS.get(unit, 1) - value) <= step * 1.001


def close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9)


def check_csv(rows: List[Row], text: str) -> None:
    lines = list(csv.DictReader(text.splitlines()))
    assert len(lines) == len(rows), (lines, rows)
    for line, row in zip(lines, rows):
        for key in line.keys() & row.keys():
            if type(row[key]) in (int, float):
                assert close(float(line[key]), row[key]), (key, line, row)
            elif isinstance(row[key], str):
                assert line[key] == row[key], (key, line, row)


def check_text(rows: List[Row], text: str) -> int:
    lines = text.split("\n\n")[1].splitlines()[1:]
    checked = 0
    for heading, keys in HEADINGS.items():
        found = re.search(f"(^|  ){heading}(  |$)", lines[0]) if rows else None
        if not found:
            continue
        for line, row in zip(lines[1:], rows):
            cell = line[:found.start() + len(found[1] + heading)].split("  ")[-1]
            key = next(key for key in keys if key in row)
            if row[key] is not None:
                assert shows(cell, row[key] * keys[key]), (heading, line, row)
                checked += 1
    return checked


def total(rows: List[Row], key: str) -> float:
    return sum(row[key] or 0 for row in rows)


def check_sums(whole: Row) -> None:
    for table in "paths", "links", "sizes", "pairs", "sites", "collectives":
        for row in whole[table]:
            assert close((row["gb_per_s"] or 0) * row["move_us"] * 1e3, row["bytes"]), row
    for table in "links", "sizes", "pairs":
        for key in "messages", "bytes", "move_us":
            assert close(total(whole[table], key), total(whole["paths"], key)), (table, key)
    for of_rank, of_call in ("mpi_s", "mpi_us"), ("wait_s", "late_us"):
        assert close(total(whole["by_rank"], of_rank), total(whole["calls"], of_call) / 1e6)
        assert close(total(whole["by_rank"], of_rank), total(whole["nodes"], of_rank))
    lost = total(whole["findings"], "all_ranks_lost_s")
    assert lost <= whole["seconds"] * whole["ranks"], whole["findings"]


def check_summary(whole: Row, summary: str) -> None:
    rows = re.findall(r"(\w+) +(\d+) messages? +(\S+ \w+) +(?:(\S+) GB/s)? +(?:FALLBACK: )?(.*)",
                      summary)
    assert rows
    for path, messages, size, rate, reason in rows:
        same = [row for row in whole["paths"] if (row["path"], row["reason"]) == (path, reason)]
        assert int(messages) == total(same, "messages") and shows(size, total(same, "bytes"))
        assert not rate or shows(rate, total(same, "bytes") / total(same, "move_us") / 1e3)
    seconds = {row["rank"]: row["mpi_s"] for row in whole["by_rank"]}
    for rank, time in re.findall(r"rank (\d+) (?:spent|only) (\S+ \w+)", summary):
        assert shows(time, seconds[int(rank)]), (rank, time, seconds)


def random_filter(dice: random.Random, whole: Row) -> List[str]:
    choices = {
        "--rank": f"{dice.randrange(whole['ranks'])}-",
        "--peer": f"-{dice.randrange(whole['ranks'])}",
        "--path": ",".join(dice.sample(["peer", "gdr", "staged", "host"], 2)),
        "--size": f"{dice.choice([1, 4096, 30000, 2**20])}-",
        "--time": f"{dice.uniform(0, whole['seconds']):.6f}-",
    }
    return [word for pair in dice.sample(sorted(choices.items()), 2) for word in pair]


def main() -> None:
    dice = random.Random(1)
    unfiltered = json.loads(report("--json"))
    if len(sys.argv) > 4:
        with open(sys.argv[4], encoding="utf-8") as summary:
            check_summary(unfiltered, summary.read())
    assert close(total(unfiltered["by_rank"], "wait_s"), total(unfiltered["by_rank"], "caused_s"))
    for trial in range(int(sys.argv[3])):
        options = random_filter(dice, unfiltered) if trial else []
        whole = json.loads(report("--json", *options))
        check_sums(whole)
        assert whole["nvlink"].endswith(unfiltered["nvlink"])
        assert all(row in unfiltered["by_rank"] for row in whole["by_rank"])
        check_csv(whole["findings"], report("--table", "findings", "--csv", *options))
        checked = 0
        for table in IN_TEXT:
            rows = whole["by_rank" if table == "ranks" else table]
            check_csv(rows, report("--table", table, "--csv", *options))
            checked += check_text(rows, report("--table", table, *options))
        assert checked > 5


main()
