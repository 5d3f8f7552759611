"""Runs a suite's queries one after another, and reports each as it finishes."""

import argparse
import dataclasses
import json
import math
from collections.abc import Mapping, Sequence

from benchmark import chart
from benchmark.report import Report
from benchmark.trial import STOCK, Result, Trial


def compare(
    trial: Trial, queries: Mapping[str, str], title: str, arguments: argparse.Namespace
) -> bool:
    """Prints one table, and says whether no offloaded run failed or gave a wrong answer."""
    contenders = list(trial.contenders)
    width = max(16, *(len(name) + 1 for name in queries))
    report = Report(trial.baselines, contenders, label_width=width, with_first_runs=True)
    results = {}
    for name, query in queries.items():
        results[name] = own = trial.run(query)
        report.add(
            name,
            {engine: result.timing.warm for engine, result in own.items()},
            {engine: _marks(result, engine in contenders) for engine, result in own.items()},
            " | ".join(_note(own[contender]) for contender in contenders),
            {contender: own[contender].timing.first for contender in contenders},
        )
        if arguments.json:
            line = {"suite": arguments.suite, "scale": arguments.scale, "query": name}
            line["engines"] = {engine: _as_json(result) for engine, result in own.items()}
            with arguments.json.open("a", encoding="utf-8") as file:
                print(json.dumps(line), file=file)
    report.finish()

    print()
    for contender in contenders:
        executions = [own[contender].execution for own in results.values()]
        count = sum(execution.is_whole for execution in executions if execution)
        print(f"{contender}: {count} of {len(queries)} whole{report.summary(contender)}")
    for name, own in results.items():
        for engine, result in own.items():
            if problem := result.timing.error or result.difference:
                print(f"{name}, {engine}: {problem[:400]}")
    for name, own in results.items():
        for contender in contenders:
            if own[contender].plan:
                print(f"\n{name}, {contender}:\n{own[contender].plan}")
    if arguments.chart:
        arguments.chart.write_text(_draw(results, contenders, title))
    offloaded = [own[contender] for own in results.values() for contender in contenders]
    return not any(result.timing.error or result.difference for result in offloaded)


def _draw(
    results: Mapping[str, Mapping[str, Result]], contenders: Sequence[str], title: str
) -> str:
    finished = {}
    for name, own in results.items():
        times = {STOCK: own[STOCK].timing.warm}
        for contender in contenders:
            timing = own[contender].timing
            times |= {f"{contender}, first run": timing.first, contender: timing.warm}
        if all(map(math.isfinite, times.values())):
            finished[name] = times
    bars = [bar for contender in contenders for bar in (f"{contender}, first run", contender)]
    return chart.draw(f"Times the speed of stock PostgreSQL: {title}", bars, finished)


def _marks(result: Result, is_offloaded: bool) -> str:
    applies = {
        "J": result.jit,
        "S": result.execution is not None and not result.execution.devices,
        "T": result.timing.timed_out,
        "E": bool(result.timing.error),
        "!": bool(result.difference),
        "?": is_offloaded and bool(result.timing.answers) and result.difference is None,
    }
    return "".join(mark for mark, is_set in applies.items() if is_set)


def _note(result: Result) -> str:
    note = result.execution.describe() if result.execution else "-"
    if result.floor:
        note += f", {result.timing.warm / result.floor:.1f}x the floor of {result.floor:.2f} ms"
    return note


def _as_json(result: Result) -> dict[str, object]:
    timing = result.timing
    fields: dict[str, object] = {
        "first_ms": timing.first if timing.runs else None,
        "warm_ms": None if timing.error else timing.warm,
        "runs_ms": timing.runs,
        "rows": len(timing.answers[0]) if timing.answers else None,
        "timed_out": timing.timed_out,
        "error": timing.error,
        "difference": result.difference,
    }
    if result.execution:
        fields |= {"whole": result.execution.is_whole, **dataclasses.asdict(result.execution)}
    if result.plan:
        fields["plan"] = result.plan
    return fields
