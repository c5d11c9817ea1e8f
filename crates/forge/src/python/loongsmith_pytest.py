"""`pytest -p loongsmith_pytest` leaves out a check's `$EXCLUDED` and reports each test in its `$RESULTS`."""

import os
from typing import Any

import pytest


def record(report: Any) -> None:
    verdict = "pass" if report.passed else "skip" if report.skipped else "fail"
    with open(os.environ["RESULTS"], "a", encoding="utf-8", errors="backslashreplace") as results:
        print(verdict, " ".join(report.nodeid.split()), file=results)


def is_named(test: str, name: str) -> bool:
    """A name stands for all below it: a folder, a file, a class, or a function with its parameters."""
    return test == name or any(test.startswith(name + separator) for separator in ("/", "::", "["))


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    names = os.environ.get("EXCLUDED", "").splitlines()
    stale = [name for name in names if not any(is_named(item.nodeid, name) for item in items)]
    if stale:
        raise pytest.UsageError(f"these exclusions in port.toml name no test: {', '.join(stale)}")
    excluded = {item for item in items if any(is_named(item.nodeid, name) for name in names)}
    config.hook.pytest_deselected(items=list(excluded))
    items[:] = [item for item in items if item not in excluded]


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        record(report)


def pytest_runtest_logreport(report: Any) -> None:
    if report.when == "call" or not report.passed:
        record(report)
