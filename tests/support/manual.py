"""The manual's pages, and the code and commands in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)

# The only commands in `sh` blocks that are not run. Their options are still checked.
SKIPPED_COMMANDS = {
    r"^(python3 -m venv|source|pip install) ": "Installs. CI does so by the README's own line.",
    r"^pytest ": "Runs these tests.",
    r"^tieform app\b": "Serves until it is stopped. tests/page starts it.",
    r"^dask | --scheduler ": "Needs other computers. The tests of workers start a local cluster.",
    r"^python benchmarks/": "Takes minutes, and needs the peers.",
    r" survey-(ties|model)\b": "Needs the reader's own panel. Lab 10 has the same steps.",
    r" ussc-edges\.csv\.gz ": "Takes minutes, on data that is not in the repository.",
}


def get_page_name(page):
    return page.relative_to(ROOT).as_posix()


def list_blocks(page, *languages):
    """Return the language and the text of each code block in one of `languages`, in order."""
    return [block for block in _BLOCK.findall(page.read_text("utf-8")) if block[0] in languages]


def list_pages_with(*languages):
    return [page for page in PAGES if list_blocks(page, *languages)]


def read_prose(page):
    return _BLOCK.sub("", page.read_text("utf-8"))


def parse_commands(block):
    """Return the arguments of each command in a shell block, as if the environment were active."""
    parts = re.split(r"\n| && ", re.sub(r"(^|&& )\.venv/bin/", r"\1", block, flags=re.M))
    return [arguments for part in parts if (arguments := shlex.split(part, comments=True))]


def is_executed(arguments):
    return not any(re.search(pattern, " ".join(arguments)) for pattern in SKIPPED_COMMANDS)
