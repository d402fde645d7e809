"""Write the scenario, command and Python references from the code.

Run: python docs/make_reference.py [DIRECTORY]
"""

import inspect
import json
import pkgutil
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel
from typer.cli import get_docs_for_click

import tieform
from tieform.agents.actor_oriented.outcome_terms import STATISTICS
from tieform.agents.registry import BEHAVIOURS, INFLUENCE_RULES, TERMS
from tieform.analysis.metrics.registry import METRICS, has_attribute_parameter, list_default_metrics
from tieform.cli import app
from tieform.core.display import NotebookDisplayMixin
from tieform.simulation.experiments.schema import Experiment
from tieform.simulation.scenario.schema import Scenario

Schema = dict[str, Any]
NOTICE = "<!-- Written by `python docs/make_reference.py`. To change it, change the code. -->"
TYPES = {"integer": "whole number", "number": "number", "boolean": "true or false"}
RULE_TYPES = {
    "behaviour": "[a behaviour](#behaviours), or a list",
    "influence": "[an influence rule](#influence-rules), or a list",
}
BOUNDS = {
    "from": "minimum",
    "above": "exclusiveMinimum",
    "up to": "maximum",
    "to below": "exclusiveMaximum",
}
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def format_table(header: list[str], rows: Iterable[list[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells])


def format_bound(number: float) -> str:
    """Format a bound, writing a large power of 10 or of 2 with an exponent."""
    for base, exponent in product((10, 2), range(65)):
        if abs(number) == base**exponent > 1e6:
            return f"{'-' * (number < 0)}{base}{str(exponent).translate(SUPERSCRIPTS)}"
    return f"{number:,.15g}"


class KeyTables:
    """A model's table of keys, and one for each mapping nested in it."""

    def __init__(self, model: type[BaseModel]) -> None:
        self.schema = model.model_json_schema()
        self.headings: dict[str, str] = {}  # of the mappings met so far

    def iter_paragraphs(self, schema: Schema | None = None, path: str = "") -> Iterator[str]:
        schema, heading_count = schema or self.schema, len(self.headings)
        rows = []
        for key, value in schema["properties"].items():
            default = "" if value.get("default") in (None, {}) else json.dumps(value["default"])
            default = "required" if key in schema.get("required", ()) else default.strip('"')
            type_text = self.describe_type(value, f"{path}.{key}".lstrip("."))
            rows.append([f"`{key}`", type_text, default, value.get("description", "")])
        yield (
            format_table(["Key", "Takes", "Default", "Meaning"], rows)
            if rows
            else "It has no keys."
        )
        for name, heading in list(self.headings.items())[heading_count:]:
            yield f"### `{heading}`"
            yield self.schema["$defs"][name].get("description", "")
            yield from self.iter_paragraphs(self.schema["$defs"][name], heading.split(":")[0])

    def describe_type(self, schema: Schema, path: str, is_alternative: bool = False) -> str:
        """Describe the values that a key accepts."""
        if "anyOf" in schema:
            alternatives = [
                alternative for alternative in schema["anyOf"] if alternative.get("type") != "null"
            ]
            scalars = [
                alternative for alternative in alternatives if alternative.get("type") != "array"
            ]
            descriptions = [
                self.describe_type(alternative, path, len(alternatives) > 1)
                for alternative in scalars
            ]
            for array in (
                alternative for alternative in alternatives if alternative not in scalars
            ):
                repeats_scalars = array["items"].get("anyOf") == scalars
                descriptions.append(
                    "a list of these" if repeats_scalars else self.describe_type(array, path)
                )
            return "; or ".join(descriptions)
        if "$ref" in schema:
            return self.format_link(schema["$ref"].rpartition("/")[2], path, is_alternative)
        if "enum" in schema:
            return " or ".join(f"`{value}`" for value in schema["enum"])
        if "prefixItems" in schema:
            return (
                f"[{', '.join(self.describe_type(item, path) for item in schema['prefixItems'])}]"
            )
        if schema.get("type") in ("array", "object"):
            return self.describe_collection(schema, path)
        if "type" not in schema:
            return RULE_TYPES.get(path.rpartition(".")[2], "")
        limits = [
            f"{word} {format_bound(schema[name])}"
            for word, name in BOUNDS.items()
            if name in schema
        ]
        return " ".join([TYPES.get(schema["type"], schema.get("format", "text")), *limits])

    def describe_collection(self, schema: Schema, path: str) -> str:
        max_length = schema.get("maxItems", schema.get("maxProperties"))
        limit = f" of up to {format_bound(max_length)}" if max_length else ""
        is_list = schema["type"] == "array"
        entry = schema["items" if is_list else "additionalProperties"]
        inner = (
            "" if entry is True else self.describe_type(entry, path if is_list else f"{path}.NAME")
        )
        return f"a {'list' if is_list else 'mapping'}{limit}" + f" (each: {inner})" * bool(inner)

    def format_link(self, name: str, path: str, is_alternative: bool) -> str:
        """Format a link to a mapping's table, which is headed by its first path."""
        keys = list(self.schema["$defs"][name]["properties"])
        signature = "{" + ", ".join(keys if len(keys) < 4 else [*keys[:2], "..."]) + "}"
        heading = self.headings.setdefault(name, f"{path}: {signature}" if is_alternative else path)
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        return f"[`{signature}`](#{anchor})"


def iter_behaviour_paragraphs() -> Iterator[str]:
    yield (
        "Write `{kind: NAME, KEY: VALUE}`, or the name alone if no key is required. In a list, "
        "each may have a `weight`. [Behaviours](../methods/behaviours.md) has the exact rules."
    )
    for name, model in BEHAVIOURS.get_all().items():
        summary = inspect.getdoc(model).split("\n\n")[0]
        yield f"### {name}"
        yield summary if model.takes_links else f"{summary} It takes no `links`."
        yield from KeyTables(model).iter_paragraphs()


def iter_influence_paragraphs() -> Iterator[str]:
    yield (
        "Under a kind's `influence`, write `{kind: NAME, KEY: VALUE}` or a list of them. "
        "[Influence](../methods/influence.md) has the exact rules."
    )
    for name, model in INFLUENCE_RULES.get_all().items():
        yield from (f"### {name}", inspect.getdoc(model), *KeyTables(model).iter_paragraphs())


def iter_term_paragraphs() -> Iterator[str]:
    yield "[Terms](../methods/terms.md) has the formulas. A stands for an attribute."
    rows = (
        [f"`{name}{':A' * ('attribute' in model.model_fields)}`", inspect.getdoc(model)]
        for name, model in TERMS.get_all().items()
    )
    yield format_table(["Name", "Meaning"], rows)
    yield (
        "An outcome z of an [actor-oriented model](../methods/panels.md) has these terms. `ego:A` "
        "or a term of degree is z times the agent's own value, and can also multiply one of these."
    )
    rows = ([f"`{name}`", text] for name, text in STATISTICS.items())
    yield format_table(["Name", "Meaning"], rows)


def iter_metric_paragraphs() -> Iterator[str]:
    default = ", ".join(f"`{name}`" for name in list_default_metrics([]))
    yield (
        f"By default a run records {default}, `assortativity` for each categorical attribute, and "
        "[more](../methods/measuring.md#what-a-run-records-by-default) if ties end or attributes "
        "change. Those marked * are about an attribute. [Measuring](../methods/measuring.md) says "
        "what holds for them all, and when a value is an estimate."
    )
    in_source_order = sorted(
        METRICS.get_all().items(),
        key=lambda item: (item[1].__module__, inspect.getsourcelines(item[1])[1]),
    )
    yield format_table(
        ["Name", "Meaning"],
        (
            [f"`{name}`" + " *" * has_attribute_parameter(function), inspect.getdoc(function)]
            for name, function in in_source_order
        ),
    )


def iter_scenario_reference() -> Iterator[str]:
    yield "# Scenario reference"
    yield (
        "Every key of a [scenario](#scenario) and of an [experiment](#experiment), every "
        "[behaviour](#behaviours), [influence rule](#influence-rules), [term](#terms) and "
        "[metric](#metrics). The pages on "
        "[scenarios](../scenarios.md) and [experiments](../experiments.md) show them in use."
    )
    yield from ("## Scenario", *KeyTables(Scenario).iter_paragraphs())
    yield from ("## Behaviours", *iter_behaviour_paragraphs())
    yield from ("## Influence rules", *iter_influence_paragraphs())
    yield from ("## Terms", *iter_term_paragraphs())
    yield from ("## Metrics", *iter_metric_paragraphs())
    yield from ("## Experiment", *KeyTables(Experiment).iter_paragraphs())


def iter_command_reference() -> Iterator[str]:
    command = typer.main.get_command(app)
    for item in command.commands.values():
        item.short_help = item.help.split("\n\n")[0]  # or else Typer's list cuts it short
    context = typer.Context(command)
    yield get_docs_for_click(obj=command, ctx=context, name="tieform", title="Command reference")


def format_signature(function: Callable[..., Any]) -> str:
    """Format the parameters and defaults, without annotations or `self`."""
    parameters = inspect.signature(function).parameters.values()
    visible = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    return str(inspect.Signature(visible))


def format_docstring(item: Any) -> str:
    """Convert a Google-style docstring to Markdown."""
    summary, *sections = re.split(r"^([A-Z]\w+):\n", inspect.getdoc(item) or "", flags=re.M)
    iter_paragraphs = [summary.strip()]
    for title, body in zip(sections[::2], map(textwrap.dedent, sections[1::2]), strict=True):
        if title.startswith("Example"):
            body = "```pycon\n" + re.sub(r" *# doctest:.*", "", body).strip() + "\n```"
        elif title in ("Args", "Attributes", "Raises"):
            body = re.sub(r"^(\S[^:\n]*):", r"- `\1`:", body, flags=re.M)
        iter_paragraphs += [f"**{title}**", body.strip()]
    return "\n\n".join(iter_paragraphs)


def iter_members(cls: type) -> Iterator[str]:
    """Yield the public methods and properties that `cls` defines or inherits within Tieform."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("tieform.")]
    members = {name: item for base in reversed(bases) for name, item in vars(base).items()}
    for name, member in members.items():
        is_property = isinstance(member, property | cached_property)
        is_hidden = name.startswith("_") or name == "model_dump"  # an override of pydantic's
        if not is_hidden and (is_property or inspect.isroutine(member)):
            member = member if is_property else getattr(cls, name)
            yield f"#### `{cls.__name__}.{name}{'' if is_property else format_signature(member)}`"
            yield format_docstring(member)


def find_result_types(functions: Iterable[Callable[..., Any]]) -> list[type]:
    """Return the classes that `functions` return, and those that add a notebook display."""
    annotations = " ".join(str(function.__annotations__["return"]) for function in functions)
    returned_names = set(re.findall(r"\w+", annotations))
    result_types = []
    for module in pkgutil.walk_packages(tieform.__path__, "tieform."):
        if module.name.startswith(("tieform.page.", "tieform.__main__")):  # the page needs an extra
            continue
        for name, cls in inspect.getmembers(import_module(module.name), inspect.isclass):
            is_result = name in returned_names or NotebookDisplayMixin in cls.__bases__
            if is_result and cls.__module__ == module.name and not name.startswith("_"):
                result_types.append(cls)
    return sorted(result_types, key=lambda cls: cls.__name__)


def iter_python_reference() -> Iterator[str]:
    public = {name: getattr(tieform, name) for name in tieform.__all__}
    functions = {name: item for name, item in public.items() if inspect.isfunction(item)}
    classes = [item for item in public.values() if inspect.isclass(item)]
    classes += find_result_types(functions.values())
    yield "# Python reference"
    yield (
        "The functions and classes of `tieform`, and the types of their results. "
        "[Python and Mesa](../python.md) shows them in use."
    )
    yield "## Functions"
    for name, function in functions.items():
        yield f"### {name}"
        yield f"`tieform.{name}{format_signature(function)}`"
        yield format_docstring(function)
    yield "## Classes"
    for cls in dict.fromkeys(classes):
        yield from (f"### {cls.__name__}", format_docstring(cls), *iter_members(cls))


def main(directory: Path) -> None:
    for name, parts in (
        ("scenarios", iter_scenario_reference()),
        ("commands", iter_command_reference()),
        ("python", iter_python_reference()),
    ):
        text = "\n\n".join([NOTICE, *parts]).rstrip() + "\n"
        (directory / f"{name}.md").write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "reference")
