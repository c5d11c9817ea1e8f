"""Writes the simple repository (PEP 503) of the wheels in $PREFIX, into its directory `simple`."""

import hashlib
import html
import os
import re
from pathlib import Path
from urllib.parse import quote


def write_page(directory: Path, links: list[tuple[str, str]]) -> None:
    rows = "".join(f'<a href="{html.escape(url)}">{html.escape(text)}</a><br>\n' for text, url in links)
    directory.mkdir(parents=True, exist_ok=True)
    page = f'<!DOCTYPE html>\n<html><head><meta charset="utf-8"></head><body>\n{rows}</body></html>\n'
    (directory / "index.html").write_text(page, "utf-8")


def main() -> None:
    top = Path(os.environ["PREFIX"])
    projects: dict[str, list[tuple[str, str]]] = {}
    for wheel in sorted(top.glob("*.whl")):
        url = f"../../{quote(wheel.name)}#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}"
        project = re.sub(r"[-_.]+", "-", wheel.name.partition("-")[0]).lower()
        projects.setdefault(project, []).append((wheel.name, url))
    write_page(top / "simple", [(project, f"{project}/") for project in projects])
    for project, links in projects.items():
        write_page(top / "simple" / project, links)


main()
