"""Adapting the commands' messages to the page, which has neither flags nor paths."""

import html
import os
import re
from pathlib import Path

from tieform.page.data.questions import OPTION_LABELS

_LABEL_BY_FLAG = {name.replace("_", "-"): label for name, label in OPTION_LABELS.items()} | {
    "directed": "Direction: directed",
    "undirected": "Direction: undirected",
    "nodes": "Add a table of agents",
    "attribute": "Group by",
    "group": "Separate groups",
    "outcome": "Outcomes",
    "outcome-term": "Influence",
    "term": "Terms",
}
_QUOTED = r"""'[^'\n]*'|"[^"\n]*\""""
_VALUES = "none|last|all|dmy|mdy|edges|matrix|nominations|two-mode|siena|keep|merge"
# Quoted text is from the data, so the first alternative matches it, and it is left as it is.
_FLAG = re.compile(
    rf"(?<!\w)(?:{_QUOTED})|(?P<verb>\b(?:[Gg]ive|[Aa]dd) )?(?<![^\s(])--(?P<flag>[a-z][a-z-]*)"
    rf"(?: (?P<value>(?:{_VALUES}|-?\d+|\w+:\w+|\w+_\w+)\b|{_QUOTED})| [A-Z]{{3,}}\b)?"
)
_REPORT_PARAGRAPH = re.compile(r"(?:(?<=<p>)|(?<=<li>))[^<]*--[^<]*")
_OPTIONS_SECTION = (
    "<section><h2>Options on the page</h2><p>An option that this report names in quotation marks "
    "is under “Reports”, or among the “Reading options” under “Files and audit”. One that begins "
    "with two hyphens is not on the page: add it to the command above, in a terminal.</p></section>"
)


def adapt_report(report_html: str) -> str:
    """Return a command's report with the page's labels for flags, and where to find them."""

    def replace_paragraph(match: re.Match[str]) -> str:
        return html.escape(replace_flags(html.unescape(match[0])))

    adapted, count = _REPORT_PARAGRAPH.subn(replace_paragraph, report_html)
    return adapted.replace("</main>", f"{_OPTIONS_SECTION}</main>") if count else adapted


def format_message(message: str, upload_directory: Path) -> str:
    """Return a command's `message` without flags, and with paths relative to `upload_directory`."""
    for prefix in (upload_directory.resolve(), upload_directory):
        message = message.replace(f"{prefix}{os.sep}", "")
    return replace_flags(message)


def replace_flags(message: str) -> str:
    """Return `message` with the labels of the page's controls for the options of commands.

    Example:
        >>> replace_flags("Give --time none, or rename '--time'.")
        "Choose “Time column: none”, or rename '--time'."
    """

    def replace_match(match: re.Match[str]) -> str:
        if (label := _LABEL_BY_FLAG.get(match["flag"])) is None:
            return match[0]
        verb = "" if not match["verb"] else "Choose " if match["verb"].istitle() else "choose "
        value = match["value"] and match["value"].strip("'")
        return f"{verb}“{label}: {value}”" if value else f"{verb}“{label}”"

    return _FLAG.sub(replace_match, message)
