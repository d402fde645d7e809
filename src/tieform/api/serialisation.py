"""Serialisation of results as JSON, and of calls as the commands that reproduce them."""

import json
import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from os import PathLike
from typing import Any

_KEYWORD_BY_OPTION = {
    name: f"{name}s" for name in ("metric", "model", "outcome", "outcome_term", "plugin", "term")
}
_OPTION_BY_KEYWORD = {keyword: option for option, keyword in _KEYWORD_BY_OPTION.items()}


def to_json(data: Any, indent: int | None = 2) -> str:
    """Return strict JSON, with null for NaN and infinity."""
    return json.dumps(to_builtin_types(data), indent=indent, allow_nan=False, default=str)


def to_builtin_types(value: Any) -> Any:
    """Convert dataclasses, DataFrames and arrays recursively, with None for NaN and infinity."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    elif hasattr(value, "columns"):
        value = value.to_dict("records")
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: to_builtin_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_builtin_types(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def format_command(command: str, inputs: Sequence[Any], options: Mapping[str, Any]) -> str:
    """Return the shell command, or the Python call if one of `inputs` is not a path.

    An option may have its keyword's name. Options that are None or an empty list are omitted.
    """
    options = {
        _OPTION_BY_KEYWORD.get(name, name): value
        for name, value in options.items()
        if value is not None and (not isinstance(value, list) or value)
    }
    paths = [str(item) if isinstance(item, str | PathLike) else None for item in inputs]
    if None in paths:
        arguments = ["network" if path is None else repr(path) for path in paths]
        for name, value in options.items():
            literal = name if hasattr(value, "iloc") else repr(to_builtin_types(value))
            arguments.append(f"{_KEYWORD_BY_OPTION.get(name, name)}={literal}")
        return f"tieform.{command}({', '.join(arguments)})"
    arguments = [f"./{path}" if path.startswith("-") else path for path in map(str, inputs)]
    for name, value in options.items():
        if value is False and name == "attribute":
            arguments += ["--attribute", "none"]
        elif isinstance(value, bool):
            arguments.append(f"--{name}" if value else f"--un{name}")
        else:
            for item in value if isinstance(value, list) else [value]:
                arguments += [f"--{name.replace('_', '-')}", str(item)]
    return shlex.join(["tieform", command, *arguments])
