"""Drives upstream's run-tests.py.

suite.py prepare TESTS            on the build machine
suite.py run TESTS [COMMAND...]   on the target; COMMAND stands in for run-tests.py
"""

from __future__ import annotations

import json
import os
import re
import resource
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

# What run-tests.py picks for the Unix port.
FOLDERS = (
    "basics",
    "cmdline",
    "extmod",
    "float",
    "import",
    "io",
    "micropython",
    "misc",
    "ports/unix",
    "stress",
    "thread",
    "unicode",
)

RUN_TESTS = [sys.executable, "run-tests.py"]

# These depend so much on timing that even their first try has the machine to itself.
DELICATE = ("cmdline/repl_", "thread/stress_recurse.py", "thread/stress_schedule.py")

# These get another try, because their outcome depends on timing. The Unix port has no GIL, so a thread
# can miss a global while the main thread adds another and the table grows.
TIMED = (*DELICATE, "extmod/asyncio_", "extmod/time_", "thread/")

# Seconds of silence after which the REPL is taken to be ready: one entry for each try.
QUIET_TIMES = (0.05, 0.25, 1.0)

# Upstream takes a margin off a thread's stack size only after starting it, so the thread may read the
# whole size and overflow. That happens in about one try of eight.
MORE_TRIES = {"thread/stress_recurse.py": 8}

# CPython 3.14 reworded this error, which float/math_fun*.py print.
DOMAIN_ERROR = re.compile(rb"= expected a (?:nonnegative|positive) input.*")


def all_tests(tests: Path) -> list[str]:
    found = (path for folder in FOLDERS for path in (tests / folder).glob("*.py"))
    return sorted(path.relative_to(tests).as_posix() for path in found)


def known_skips() -> set[str]:
    lines = Path(__file__).with_name("skipped-unpatched.txt").read_text("utf-8").splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def write_expected(tests: Path, name: str) -> None:
    """Saves CPython's output, which run-tests.py would otherwise ask for on the target."""
    test = tests / name
    expected = test.with_name(test.name + ".exp")
    if expected.exists():
        return
    # Newer CPythons warn about things that the tests do on purpose, such as `return` in `finally`.
    done = subprocess.run(
        [sys.executable, "-BS", "-Wignore", str(test)],
        cwd=test.parent,
        env={**os.environ, "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=300,
        check=False,
    )
    # Output that names this folder is of no use on another machine.
    if done.returncode == 0 and os.fsencode(tests) not in done.stdout:
        expected.write_bytes(DOMAIN_ERROR.sub(b"= math domain error", done.stdout))


def shares_something(tests: Path, name: str) -> bool:
    """Several tests bind the same loopback port, or write the same scratch file or folder."""
    text = (tests / name).read_bytes()
    return any(sign in text for sign in (b'"127.0.0.1"', b'"testfile"', b"micropy_test_dir"))


def prepare(tests: Path) -> None:
    # A retry could not mend an expected output that a race has spoilt, so only tests of the language run side by side.
    names = all_tests(tests)
    together = [
        name for name in names if name.startswith(("basics/", "float/")) and not shares_something(tests, name)
    ]
    with ThreadPoolExecutor(int(os.environ["JOBS"])) as pool:
        list(pool.map(partial(write_expected, tests), together))
    for name in names:
        if name not in together:
            write_expected(tests, name)


class Suite:
    """A folder of tests, and the command that starts run-tests.py there."""

    def __init__(self, tests: Path, command: list[str]) -> None:
        self.tests = tests
        self.command = command
        self.results = tests / "results"
        self.verdicts: dict[str, str] = {}
        self.tries: Counter[str] = Counter()

    def attempt(self, names: list[str], jobs: int, quiet: float) -> None:
        shutil.rmtree(self.results, ignore_errors=True)
        slowness = 4 if os.environ["MACHINE"] == "vm" else 1
        env = {
            **os.environ,
            "MICROPY_MICROPYTHON": str(self.tests.parent / "micropython"),
            "MICROPY_CPYTHON3": sys.executable,
            "MICROPY_TEST_TIMEOUT": str(600 * slowness),
            "MICROPY_TEST_REPL_QUIET_TIME": str(quiet * slowness),
        }
        # Upstream skips tests by this variable.
        env.pop("GITHUB_ACTIONS", None)
        for command in ([*self.command, "-j", str(jobs), *names], [*RUN_TESTS, "--print-failures"]):
            subprocess.run(command, cwd=self.tests, env=env, stdin=subprocess.DEVNULL, check=False)

        report = self.results / "_results.json"
        if not report.exists():
            sys.exit("error: run-tests.py stopped before its report; the cause is above")
        reported = {row[0]: row[1] for row in json.loads(report.read_bytes())["results"]}
        skips = known_skips()
        for name in names:
            verdict = reported.get(name, "fail")
            if verdict == "skip" and name not in skips:
                print(f"error: {name} was skipped, but it passes without the patches", flush=True)
                verdict = "fail"
            self.verdicts[name] = verdict
            self.tries[name] += 1

    def deserves_retry(self, name: str) -> bool:
        has_failed = self.verdicts[name] == "fail"
        most = MORE_TRIES.get(name, len(QUIET_TIMES))
        return has_failed and name.startswith(TIMED) and self.tries[name] < most

    def run(self) -> None:
        excluded = set(os.environ.get("EXCLUDED", "").split())
        names = [name for name in all_tests(self.tests) if name not in excluded]
        alone = [n for n in names if n.startswith(DELICATE) or shares_something(self.tests, n)]
        # JOBS counts the build machine's cores, and a vm or a board may have fewer.
        jobs = min(int(os.environ["JOBS"]), os.cpu_count() or 1)
        self.attempt([n for n in names if n not in alone], jobs, QUIET_TIMES[0])
        self.attempt(alone, 1, QUIET_TIMES[0])

        again = [name for name in names if self.deserves_retry(name)]
        while again:
            record([f"retry {name}" for name in again])
            repl_tries = [self.tries[name] for name in again if name.startswith("cmdline/")]
            self.attempt(again, 1, QUIET_TIMES[max(repl_tries, default=0)])
            again = [name for name in again if self.deserves_retry(name)]
        record([f"{self.verdicts[name]} {name}" for name in names])


def record(lines: list[str]) -> None:
    with open(os.environ["RESULTS"], "a", encoding="utf-8") as results:
        results.writelines(line + "\n" for line in lines)


def main() -> None:
    # As in upstream's CI: select_poll_fd.py expects this limit.
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard))
    action, folder, *command = sys.argv[1:]
    tests = Path(folder).resolve()
    if action == "prepare":
        prepare(tests)
    else:
        Suite(tests, command or RUN_TESTS).run()


if __name__ == "__main__":
    main()
