"""Installs the staged wheels for the target's Python, with its pip run on the build machine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

STAGE = Path(__file__).parent
PYTHON_PREFIX = Path(os.environ["LOONGSMITH_PYTHON_PREFIX"])
INTERPRETER = (PYTHON_PREFIX / "bin/python3").resolve()
VERSION = INTERPRETER.name.removeprefix("python")
SITE = Path("lib", INTERPRETER.name, "site-packages")


def install(site: Path) -> None:
    """loongsmith has checked the requirements. pip would judge them for the build machine."""
    wheels = sorted((STAGE / "wheels").iterdir())
    site.mkdir(parents=True)
    if not wheels:
        return
    tags = {tag for wheel in wheels for tag in wheel.stem.split("-")[-1].split(".")}
    platforms = tags - {"any"} | {"linux_loongarch64"}
    pip = [sys.executable, "-s", str(PYTHON_PREFIX / SITE / "pip"), "--isolated", "install"]
    options = [
        *("--quiet", "--no-index", "--no-cache-dir", "--no-compile", "--disable-pip-version-check"),
        *(
            "--no-deps",
            "--ignore-requires-python",
            "--root-user-action=ignore",
            "--only-binary=:all:",
            f"--python-version={VERSION}",
            f"--target={site}",
        ),
        *(f"--platform={platform}" for platform in sorted(platforms)),
    ]
    if subprocess.run([*pip, *options, "--", *map(str, wheels)], check=False).returncode:
        sys.exit(1)
    # An emulated compiler is slow, and times do not survive the way to every machine.
    is_same_series = f"{sys.version_info.major}.{sys.version_info.minor}" == VERSION
    compiler = Path(sys.executable) if is_same_series else PYTHON_PREFIX / "libexec/host-python"
    if compiler.exists():
        # Test suites are most of NumPy and pandas, and are seldom imported.
        options = ["-qq", "-x", "/tests/", "--invalidation-mode=unchecked-hash"]
        subprocess.run([compiler, "-sB", "-m", "compileall", *options, site], check=False)


if __name__ == "__main__":
    packages = Path(sys.argv[1]) / SITE
    install(packages)
    # These name the build machine's interpreter.
    shutil.rmtree(packages / "bin", ignore_errors=True)
    for helper in STAGE.glob("loongsmith_*.py"):
        shutil.copy(helper, packages)
