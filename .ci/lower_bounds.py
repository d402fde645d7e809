"""Print a pip constraint that pins each runtime dependency to its declared lower bound."""

import re
import tomllib
from pathlib import Path

DEVELOPMENT_EXTRAS = {"test", "lint", "bench"}
REQUIREMENT = re.compile(r"(?P<name>[\w.-]+)(\[.*\])?>=(?P<version>[\d.]+)[^;]*(?P<marker>;.*)?")


def list_constraints(project: dict) -> list[str]:
    """Return the pins for the `project` table of pyproject.toml."""
    requirements = list(project["dependencies"])
    for extra, entries in project["optional-dependencies"].items():
        if extra not in DEVELOPMENT_EXTRAS:
            requirements += [e for e in entries if not e.startswith(f"{project['name']}[")]
    constraints = []
    for requirement in requirements:
        if not (match := REQUIREMENT.fullmatch(requirement)):
            raise SystemExit(f"{requirement!r} must begin with a lower bound: NAME>=VERSION.")
        constraints.append(f"{match['name']}=={match['version']}{match['marker'] or ''}")
    return list(dict.fromkeys(constraints))


if __name__ == "__main__":
    pyproject = Path(__file__).parents[1] / "pyproject.toml"
    print(*list_constraints(tomllib.loads(pyproject.read_text("utf-8"))["project"]), sep="\n")
