"""One setting on the page, and its form in the browser."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tieform.core.errors import KeyPath


class InvalidNumber(str):
    """Text that was typed in a numeric control. It is kept so that validation reports it."""


@dataclass(frozen=True)
class Control:
    """One setting on the page. A setting without a control cannot be changed there.

    Attributes:
        key: The path of its value in the scenario.
        section: The heading above it.
        label: Its name in the scenario.
        help: Its description.
        type: The type of its input element.
        value: Its current value.
        placeholder: What an empty text box means, if it may be empty.
        choices: The values of a choice.
        limits: A number's minimum and maximum, and whether it is an integer.
    """

    key: KeyPath
    section: str
    label: str
    help: str
    type: Literal["number", "choice", "read_only"]
    value: Any
    placeholder: str = ""
    choices: list[Any] = field(default_factory=list)
    limits: tuple[float | None, float | None, bool] = (None, None, False)

    @property
    def choice_labels(self) -> list[str]:
        """The text of each choice, on the page and in its address."""
        return [_format_choice(choice) for choice in self.choices]

    def to_dict(self) -> dict[str, Any]:
        """Return the control for the browser."""
        names = ("label", "help", "type", "placeholder", "limits")
        return {name: getattr(self, name) for name in names} | {
            "value": "" if self.value is None else str(self.value).removesuffix(".0"),
            "choices": self.choice_labels,
            "selected_index": self.choices.index(self.value) if self.value in self.choices else 0,
        }


def _format_choice(choice: Any) -> str:
    if isinstance(choice, bool):
        return "yes" if choice else "no"
    return "(none)" if choice is None else str(choice)
