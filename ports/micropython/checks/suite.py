"""Drives upstream's run-tests.py: `prepare` on the build machine, `run` on the target."""

from __future__ import annotations

import json
import os
import re
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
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

# Only these get another try: their outcome depends on timing. Any other failure stands at once.
RETRIED = ("cmdline/repl_", "thread/stress_recurse.py", "thread/stress_schedule.py")

# Seconds of silence after which the REPL is taken to be ready: one entry for each try.
QUIET_TIMES = (0.05, 0.25, 1.0)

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


def shares_a_port(tests: Path, name: str) -> bool:
    """Several tests bind the same loopback port, and skip themselves if it is taken."""
    return b'"127.0.0.1"' in (tests / name).read_bytes()


def prepare(tests: Path) -> None:
    names = all_tests(tests)
    alone = [name for name in names if shares_a_port(tests, name)]
    with ThreadPoolExecutor(int(os.environ["JOBS"])) as pool:
        for job in [pool.submit(write_expected, tests, n) for n in names if n not in alone]:
            job.result()
    for name in alone:
        write_expected(tests, name)


def run_upstream(tests: Path, names: list[str], jobs: int, quiet: float) -> dict[str, str]:
    """Returns pass, fail or skip for each name. A test with no verdict has failed."""
    slowness = 4 if os.environ["MACHINE"] == "vm" else 1
    results = tests / "results"
    shutil.rmtree(results, ignore_errors=True)
    env = {
        **os.environ,
        "MICROPY_MICROPYTHON": str(tests.parent / "micropython"),
        "MICROPY_CPYTHON3": sys.executable,
        "MICROPY_TEST_TIMEOUT": str(600 * slowness),
        "MICROPY_TEST_REPL_QUIET_TIME": str(quiet * slowness),
    }
    # Upstream skips tests by this variable.
    env.pop("GITHUB_ACTIONS", None)
    command = [sys.executable, "run-tests.py"]
    arguments = ["-j", str(jobs), *names]
    subprocess.run(command + arguments, cwd=tests, env=env, stdin=subprocess.DEVNULL, check=False)
    report = results / "_results.json"
    if not report.exists():
        sys.exit("error: run-tests.py stopped before its report; the cause is above")
    verdicts = dict.fromkeys(names, "fail")
    for name, verdict, _ in json.loads(report.read_bytes())["results"]:
        verdicts[name] = verdict
    subprocess.run([*command, "--print-failures"], cwd=tests, check=False)

    skips = known_skips()
    for name, verdict in verdicts.items():
        if verdict == "skip" and name not in skips:
            print(f"error: {name} was skipped, but it passes without the patches", flush=True)
            verdicts[name] = "fail"
    return verdicts


def record(lines: list[str]) -> None:
    with open(os.environ["RESULTS"], "a", encoding="utf-8") as results:
        results.writelines(line + "\n" for line in lines)


def run(tests: Path) -> None:
    excluded = set(os.environ.get("EXCLUDED", "").split())
    names = [name for name in all_tests(tests) if name not in excluded]
    alone = [name for name in names if name.startswith(RETRIED) or shares_a_port(tests, name)]
    together = [name for name in names if name not in alone]

    verdicts = run_upstream(tests, together, int(os.environ["JOBS"]), QUIET_TIMES[0])
    verdicts.update(run_upstream(tests, alone, 1, QUIET_TIMES[0]))
    for quiet in QUIET_TIMES[1:]:
        again = [name for name in names if verdicts[name] == "fail" and name.startswith(RETRIED)]
        if again:
            record([f"retry {name}" for name in again])
            verdicts.update(run_upstream(tests, again, 1, quiet))
    record([f"{verdicts[name]} {name}" for name in names])


def main() -> None:
    # As in upstream's CI: select_poll_fd.py expects this limit.
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard))
    action, tests = sys.argv[1:]
    {"prepare": prepare, "run": run}[action](Path(tests).resolve())


if __name__ == "__main__":
    main()
