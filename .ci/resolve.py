"""Resolve the dependencies for each platform of docs/guides/install.md, and install nothing.

    python .ci/resolve.py

It fails if a platform has no solution, or would need a compiler. It needs uv, from the dev extra.
"""

import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
OLDEST_MACOS = "14.0"
PURE_PYTHON = {"esprima", "moviepy"}
"""These have no wheel, and build without a compiler."""


class Target(NamedTuple):
    name: str
    platform: str
    python: str
    project: str = "pyproject.toml"


TARGETS = (
    Target("Linux", "x86_64-manylinux_2_35", "3.12"),  # the tests install 3.11
    Target("Windows", "x86_64-pc-windows-msvc", "3.11"),
    Target("Apple silicon", "aarch64-apple-darwin", "3.11"),
    Target("Intel Mac, light install", "x86_64-apple-darwin", "3.11", "lab/pyproject.toml"),
)


def compiled(lock: str) -> list[str]:
    """The packages of a pylock.toml that would have to be compiled."""
    return [
        f"{package['name']} {package['version']}"
        for package in tomllib.loads(lock)["packages"]
        if not package.get("wheels") and package["name"] not in PURE_PYTHON
    ]


def fault(target: Target) -> str:
    """Why the install would fail there, or "". Like pip, uv prefers a new version to a wheel."""
    command = [sys.executable, "-m", "uv", "pip", "compile", target.project, "--quiet"]
    command += ["--python", sys.executable, "--format", "pylock.toml"]
    command += ["--python-platform", target.platform, "--python-version", target.python]
    done = subprocess.run(
        command,
        cwd=ROOT,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if done.returncode:
        return done.stderr.strip()
    sources = compiled(done.stdout)
    return f"no wheel of {', '.join(sources)}. Bound it in {target.project}." if sources else ""


if __name__ == "__main__":
    with ThreadPoolExecutor() as threads:
        faults = list(threads.map(fault, TARGETS))
    for target, found in zip(TARGETS, faults, strict=True):
        print(f"{target.name}, Python {target.python}: {found or 'ok'}")
    sys.exit(any(faults))
