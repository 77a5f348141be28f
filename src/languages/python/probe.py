"""Run by a project's interpreter: says which of the requirements on standard input it lacks."""

from __future__ import annotations

import sys

# A module in the project must not stand in for one that this script needs.
sys.path[:] = [entry for entry in sys.path if entry]

import importlib  # noqa: E402
import importlib.metadata  # noqa: E402
import importlib.util  # noqa: E402
import json  # noqa: E402
import re  # noqa: E402


def applies(requirement: str) -> bool:
    """A marker that nothing here can evaluate is taken not to apply."""
    _, _, marker = requirement.partition(";")
    if not marker.strip():
        return True
    for library in ("packaging.markers", "pip._vendor.packaging.markers"):
        try:
            return importlib.import_module(library).Marker(marker).evaluate()
        except Exception:
            continue
    return False


def is_installed(requirement: str) -> bool:
    try:
        importlib.metadata.distribution(re.split(r"[^\w.-]", requirement.strip())[0])
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return False
    return True


def lacking(requirements: list[str]) -> list[str]:
    absent = (each for each in requirements if not is_installed(each) and applies(each))
    return list(dict.fromkeys(each.partition(";")[0].strip() for each in absent))


def main() -> None:
    required, optional = json.load(sys.stdin)
    answer = {
        "executable": sys.executable,
        "has_pip": importlib.util.find_spec("pip") is not None,
        "has_pytest": importlib.util.find_spec("pytest") is not None,
        "has_pytest_cov": importlib.util.find_spec("pytest_cov") is not None,
        "has_coverage": importlib.util.find_spec("coverage") is not None,
        "has_xdist": importlib.util.find_spec("xdist") is not None,
        "missing": lacking(required),
        "missing_optional": lacking(optional),
        "search_path": sys.path,
        "stdlib": sorted(getattr(sys, "stdlib_module_names", sys.modules)),
    }
    print("\n" + json.dumps(answer))


main()
