"""A scenario with the edits of its controls, which can be replayed from an address."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from tieform.page.address import Edit, format_key
from tieform.page.scenario.control import Control
from tieform.page.scenario.control_builder import build_controls
from tieform.page.scenario.edits import (
    MAX_INPUT_LENGTH,
    SavedValues,
    apply_edit,
    is_selection,
    save_values,
)
from tieform.page.scenario.schema import Data, ScenarioSchema


@dataclass(frozen=True)
class EditedScenario:
    """A scenario's data after a sequence of edits.

    Attributes:
        original: The data before any edit.
        data: The data after them. It need not be valid, since another edit may make it so.
        edits: The edits that turn `original` into `data`.
        saved_values: The values to restore if a behaviour or an attribute is selected again.
        ignored_edits: The edits for which there was no such control or choice.
        schema: The source of the controls, which is slow to build and so is shared.
    """

    original: Data
    data: Data
    edits: tuple[Edit, ...] = ()
    saved_values: SavedValues = field(default_factory=dict)
    ignored_edits: tuple[Edit, ...] = ()
    schema: ScenarioSchema = field(default_factory=ScenarioSchema)

    @classmethod
    def from_data(cls, original: Data) -> Self:
        """Return `original` without edits."""
        return cls(original, original)

    @cached_property
    def controls(self) -> dict[str, Control]:
        """The controls of `data`, by dotted key."""
        return {format_key(each.key): each for each in build_controls(self.data, self.schema)}

    def replay_edits(self, edits: Iterable[Edit]) -> "EditedScenario":
        """Return `original` after `edits`, each of which is applied through its control."""
        result = EditedScenario(self.original, self.original, schema=self.schema)
        for edit in edits:
            control = result.controls.get(edit[0])
            if control is None or (entry := _parse_entry(control, edit[1])) is None:
                result = replace(result, ignored_edits=(*result.ignored_edits, edit))
                continue
            saved = save_values(result.data, control, self.schema, result.saved_values)
            data = apply_edit(result.data, control, entry, self.schema, saved)
            result = replace(result, data=data, edits=(*result.edits, edit), saved_values=saved)
        return result

    def add_edit(self, control: Control, entry: str | int) -> "EditedScenario":
        """Add `entry`, which is text or a choice's index, and drop the edits that it supersedes."""
        key, edits = format_key(control.key), self.edits
        is_choice = control.type == "choice"
        text = control.choice_labels[int(entry)] if is_choice else str(entry)[:MAX_INPUT_LENGTH]
        if edits and edits[-1][0] == key and not is_selection(control):
            edits = edits[:-1]
        result = self.replay_edits((*edits, (key, text)))
        # Oldest first. An index from the end stays valid when an earlier edit is dropped.
        for index in [i for i in range(-len(result.edits), 0) if result.edits[i][0] == key]:
            edits = result.edits[:index] + result.edits[index:][1:]
            if self.replay_edits(edits) == replace(result, edits=edits):
                result = replace(result, edits=edits)
        return result


def _parse_entry(control: Control, text: str) -> str | int | None:
    """Return `text` as `apply_edit` takes it, or None if `control` cannot take it."""
    if control.type == "choice":
        return control.choice_labels.index(text) if text in control.choice_labels else None
    return text if control.type == "number" else None
