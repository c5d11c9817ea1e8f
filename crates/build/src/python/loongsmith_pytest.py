"""`pytest -p loongsmith_pytest` leaves out a check's `$EXCLUDED` and reports each test in its `$RESULTS`."""

import gc
import os
import random
from typing import Any

import pytest

# Tests that are reported as excluded, or as beyond a sample.
accounted_for: set[Any] = set()


def write(verdict: str, test: str) -> None:
    with open(os.environ["RESULTS"], "a", encoding="utf-8", errors="backslashreplace") as results:
        print(verdict, " ".join(test.split()), file=results)


def record(report: Any) -> None:
    write("pass" if report.passed else "skip" if report.skipped else "fail", report.nodeid)


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--most-cases", type=int, metavar="N", help="run a fixed sample of N cases of each test")


def beyond_sample(items: list[Any], most: int) -> set[Any]:
    """What it leaves out of a test is reported as one skip."""
    tests: dict[str, list[Any]] = {}
    for item in items:
        tests.setdefault(item.nodeid.partition("[")[0], []).append(item)
    left_out: set[Any] = set()
    for test, cases in tests.items():
        if len(cases) > most:
            left_out.update(random.Random(test).sample(cases, len(cases) - most))
            write("skip", f"{test}[{len(cases) - most} of its {len(cases)} cases]")
    return left_out


def is_named(test: str, name: str) -> bool:
    """A name stands for all below it: a directory, a file, a class, or a function with its parameters."""
    return test == name or any(test.startswith(name + separator) for separator in ("/", "::", "["))


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    names = os.environ.get("EXCLUDED", "").splitlines()
    stale = [name for name in names if not any(is_named(item.nodeid, name) for item in items)]
    if stale:
        raise pytest.UsageError(f"these exclusions in port.toml name no test: {', '.join(stale)}")
    excluded = {item for item in items if any(is_named(item.nodeid, name) for name in names)}
    if most := config.getoption("most_cases"):
        excluded |= beyond_sample([item for item in items if item not in excluded], most)
        # pytest keeps the cases that are left out, and each `gc.collect()` of a test would walk them.
        gc.freeze()
    accounted_for.update(excluded)
    config.hook.pytest_deselected(items=list(excluded))
    items[:] = [item for item in items if item not in excluded]


def pytest_deselected(items: list[Any]) -> None:
    """What `-m` or `-k` leaves out was not checked either."""
    for item in items:
        if item not in accounted_for:
            write("skip", item.nodeid)


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        record(report)


def pytest_runtest_logreport(report: Any) -> None:
    if report.when == "call" or not report.passed:
        record(report)
