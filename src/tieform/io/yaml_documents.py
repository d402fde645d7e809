"""YAML 1.2 documents with size limits, line numbers and error messages for non-programmers.

PyYAML implements YAML 1.1, in which 1e-3 is a string and NO is false. So only its parser and
emitter are used, with the scalar types of the 1.2 core schema.
"""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from tieform.core.errors import KeyPath, TieformError, quote_value

# Without a handler, Python prints the warning that bs4 logs for an undecodable file.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())

MAX_BYTES = 20_000_000
MAX_VALUES = 1_000_000  # keys included, with aliases expanded
MAX_DEPTH = 20
MAX_DIGITS = 100

_COUNT_KEYS = {"arrivals", "steps", "start", "replicates", "samples", "count"}
_PATH_KEYS = ("file", "nodes", "scenario")
_SYNTAX_HINTS = {
    r"^\s*\t": "Indent with spaces, not tabs.",
    r"^[\s-]*[\w ]+:[^\s]": "Put a space after the colon.",
    r'.*"[^"]*\\': "In double quotes a backslash is special. Write paths with /.",
    r"^\s*\w+\s*=": "Write `key: value`, with a colon.",
    r".*[\[{]" + f"{{{MAX_DEPTH}}}": f"The limit is {MAX_DEPTH} levels deep.",
}


def _parse_integer(text: str) -> int:
    if len(text) > MAX_DIGITS:
        raise ValueError(text)
    return int(text, 0 if "x" in text or "o" in text else 10)


_TAG_PREFIX = "tag:yaml.org,2002:"
_DIGITS = r"[0-9]+(_[0-9]+)*"
_DECIMAL = rf"({_DIGITS}(\.({_DIGITS})?)?|\.{_DIGITS})"
_SCALAR_PATTERNS = {
    "null": r"|~|null|Null|NULL",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": rf"[-+]?{_DIGITS}|0o[0-7]+|0x[0-9a-fA-F]+",
    "float": rf"[-+]?({_DECIMAL}([eE][-+]?[0-9]+)?|\.(inf|Inf|INF|nan|NaN|NAN))",
}
_SCALAR_PARSERS: dict[str, Callable[[str], Any]] = {
    _TAG_PREFIX + "null": lambda text: None,
    _TAG_PREFIX + "bool": lambda text: {"true": True, "false": False}[text.lower()],
    _TAG_PREFIX + "int": _parse_integer,
    _TAG_PREFIX + "float": lambda text: float(re.sub(r"\.(?=[iInN])", "", text)),
}


class _Loader(yaml.CBaseLoader):
    """Resolves the tags of YAML 1.2, and constructs no objects."""


class _Dumper(yaml.CSafeDumper):
    """Quotes every string that YAML 1.1 or 1.2 would read as another type."""


for _type_name, _pattern in _SCALAR_PATTERNS.items():
    for _class in (_Loader, _Dumper):
        _class.add_implicit_resolver(_TAG_PREFIX + _type_name, re.compile(rf"({_pattern})\Z"), None)


@dataclass
class YamlDocument:
    """Parsed YAML. Mapping keys are always strings, so a category may be called NO or 007."""

    name: str
    data: Any = None
    root: Node | None = None

    def find_line(self, key: KeyPath) -> int | None:
        """Return the line number of the longest prefix of `key` that the document contains."""
        node, line = self.root, None
        for part in key:
            if isinstance(node, SequenceNode) and len(node.value) == 1 and isinstance(part, str):
                node = node.value[0]  # a key may omit the index of a list's only entry
            matches = []
            if isinstance(node, MappingNode):
                matches = [(name, value) for name, value in node.value if name.value == str(part)]
            elif isinstance(node, SequenceNode) and isinstance(part, int):
                matches = [(item, item) for item in node.value[part : part + 1]]
            if not matches:
                break
            line, node = _get_line(matches[0][0]), matches[0][1]
        return line


def read_yaml(path: Path) -> YamlDocument:
    """Parse a file in UTF-8, UTF-16 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TieformError(f"{path} cannot be read: {error.strerror}.") from None
    _check_size(content, str(path))
    text = UnicodeDammit(content or b" ", user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return parse_yaml(text or "", str(path))


def parse_yaml(text: str, name: str, key: KeyPath = ()) -> YamlDocument:
    """Parse `text`. Errors cite it as `name`; `key` is the scenario key that it sets, if any."""
    _check_size(text, name)
    # Text that is pasted from a web page or a handout has no-break spaces and code fences.
    text = re.sub(r"(?m)^```\w*\s*?$", "", text.replace("\N{NO-BREAK SPACE}", " "))
    try:
        _check_events(yaml.parse(text, _Loader))
        root = yaml.compose(text, _Loader)
        return YamlDocument(name, None if root is None else _build_value(root, key), root)
    except _LineError as error:
        raise TieformError(f"{name}, {error}") from None
    except yaml.MarkedYAMLError as error:
        raise TieformError(f"{name}, {_describe_syntax_error(error, text)}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise TieformError(f"{name} is not YAML text: {str(error).splitlines()[0]}") from None


def format_yaml(data: Any) -> str:
    """Return `data` as YAML, with its keys in their current order."""
    return yaml.dump(
        data, None, _Dumper, default_flow_style=None, width=100, allow_unicode=True, sort_keys=False
    )


def normalise_unicode(text: str) -> str:
    """Return `text` in the normal form that the network readers use for names."""
    return unicodedata.normalize("NFC", text)


class _LineError(Exception):
    def __init__(self, node_or_event: Any, message: str) -> None:
        super().__init__(f"line {_get_line(node_or_event)}: {message}")


def _get_line(node_or_event: Any) -> int:
    return node_or_event.start_mark.line + 1


def _check_size(content: str | bytes, name: str) -> None:
    if len(content) > MAX_BYTES:
        raise TieformError(f"{name} is larger than the limit of {MAX_BYTES:,} bytes for YAML.")


def _describe_syntax_error(error: Any, text: str) -> str:
    lines = text.splitlines()
    error_line = min(error.problem_mark.line + 1, len(lines))  # the end of the text is no line
    cause = ", ".join(filter(None, [error.context, error.problem]))
    if error.context_mark is not None and error.context_mark.line + 1 < error_line:
        cause += f" (begun on line {error.context_mark.line + 1})"
    hints = (
        f"See line {line_number}. {hint}"
        for line_number in range(error_line, max(0, error_line - 6), -1)
        for pattern, hint in _SYNTAX_HINTS.items()
        if re.match(pattern, lines[line_number - 1][:200])
    )
    hint = next(hints, "Check the indentation, colons and brackets.")
    return f"line {error_line}: This is not valid YAML: {cause}. {hint}"


@dataclass
class _Subtree:
    """The size of a node with its aliases expanded."""

    line: int
    is_open: bool = False
    value_count: int = 1
    height: int = 0


def _check_events(events: Iterable[Any]) -> None:
    """Check the anchors and the size limits, without expanding any alias."""
    ancestors, anchors, value_count = [_Subtree(0)], dict[str, _Subtree](), 0
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            subtree = ancestors.pop()
            subtree.is_open = False
        elif isinstance(event, yaml.NodeEvent):
            subtree = _resolve_subtree(event, anchors)
            # An alias inside its own anchor would be infinitely deep.
            if subtree.is_open or len(ancestors) - 1 + subtree.height > MAX_DEPTH:
                limit = f"{MAX_DEPTH} levels deep"
                raise _LineError(event, f"With aliases expanded, the limit is {limit}.")
            if (value_count := value_count + subtree.value_count) > MAX_VALUES:
                limit = f"{MAX_VALUES:,} values"
                raise _LineError(event, f"With aliases expanded, the limit is {limit}.")
            if isinstance(event, yaml.CollectionStartEvent):
                subtree.is_open = True
                ancestors.append(subtree)
                continue
        else:
            continue
        ancestors[-1].value_count += subtree.value_count
        ancestors[-1].height = max(ancestors[-1].height, subtree.height + 1)


def _resolve_subtree(event: Any, anchors: dict[str, _Subtree]) -> _Subtree:
    """Return the subtree that an alias refers to, or a new one, which is added to `anchors`."""
    if (anchor := event.anchor) is None:
        return _Subtree(0)
    is_alias, name = isinstance(event, yaml.AliasEvent), quote_value("&" + anchor)
    if is_alias and anchor not in anchors:
        cause = f"refers to the anchor {name}, which is not defined above it"
        raise _LineError(event, f"{quote_value('*' + anchor)} {cause}. If it is text, quote it.")
    if not is_alias and anchor in anchors:
        cause = f"is given twice, first on line {anchors[anchor].line}. Rename one of them."
        raise _LineError(event, f"The anchor {name} {cause}")
    return anchors.setdefault(anchor, _Subtree(_get_line(event)))


def _build_value(node: Node, key: KeyPath) -> Any:
    if isinstance(node, SequenceNode) and node.tag == _TAG_PREFIX + "seq":
        items = [_build_value(item, (*key, index)) for index, item in enumerate(node.value)]
        _check_commas(node)
        return items
    if isinstance(node, MappingNode) and node.tag == _TAG_PREFIX + "map":
        return _build_mapping(node, key)
    if isinstance(node, ScalarNode) and node.tag == _TAG_PREFIX + "str":
        return node.value if _split_key(key)[-1] in _PATH_KEYS else normalise_unicode(node.value)
    if not isinstance(node, ScalarNode) or node.tag not in _SCALAR_PARSERS:
        tag = quote_value(node.tag)
        raise _LineError(node, f"A scenario holds plain data, and no tags such as {tag}.")
    if _has_thousands_separator(node.value, key):
        raise _LineError(node, "Write thousands with no comma or point, as 1000.")
    try:
        return _SCALAR_PARSERS[node.tag](node.value)
    except (ValueError, KeyError):
        raise _LineError(node, f"The value {quote_value(node.value)} cannot be read.") from None


def _build_mapping(node: MappingNode, key: KeyPath) -> dict[str, Any]:
    data, lines = dict[str, Any](), dict[str, int]()
    for name_node, value_node in node.value:
        if not isinstance(name_node, ScalarNode):
            raise _LineError(name_node, "A key must be a plain name.")
        name = normalise_unicode(name_node.value)
        if name in lines:
            message = f"The key {quote_value(name)} is given twice, first on line {lines[name]}."
            raise _LineError(name_node, message)
        if not value_node.value and re.match(r"\w+:\S", name):
            raise _LineError(name_node, f"Put a space after the colon in {quote_value(name)}.")
        if value_node.value == "" and name.isdigit() and data:  # as in {a: 0,5}
            raise _LineError(name_node, f"',{name}' is cut off. Write numbers as 0.5 or 1000.")
        lines[name] = _get_line(name_node)
        data[name] = _build_value(value_node, (*key, name))
    return data.pop("<<") | data if isinstance(data.get("<<"), dict) else data  # the merge key


def _check_commas(node: SequenceNode) -> None:
    """Reject a list such as [0,5, 1], in which a comma seems to be part of a number."""
    pairs = list(pairwise(node.value)) if node.flow_style else []
    unspaced = [pair for pair in pairs if pair[0].end_mark.index + 1 == pair[1].start_mark.index]
    for left, right in unspaced if len(unspaced) < len(pairs) else ():
        are_scalars = isinstance(left, ScalarNode) and isinstance(right, ScalarNode)
        if are_scalars and (left.value + right.value).isdigit():
            raise _LineError(
                left,
                f"Is {left.value},{right.value} one number? Write numbers as 0.5 or 1000, and put "
                "a space after each comma of a list.",
            )


def _has_thousands_separator(number: str, key: KeyPath) -> bool:
    """Return whether `number` is the last item of [1,000], or a count such as 1.000."""
    if key and isinstance(key[-1], int) and re.fullmatch(r"0\d\d", number):
        return True
    if not re.fullmatch(r"[1-9]\d{0,2}\.000", number):
        return False
    names = _split_key(key)
    return not _COUNT_KEYS.isdisjoint(names) and names[-1] not in ("factor", "p")


def _split_key(key: KeyPath) -> list[str]:
    return ".".join(map(str, key)).split(".")
