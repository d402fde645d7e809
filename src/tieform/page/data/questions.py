"""The reader's options as the page presents them: questions with buttons, and a form."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from tieform.io.inputs import OPTION_CHOICES, AmbiguousInputError, Readings
from tieform.network.network import Network

OPTION_LABELS = {
    "directed": "Direction",
    "layout": "Layout",
    "source": "Source column",
    "target": "Target column",
    "time": "Time column",
    "wave": "Wave column",
    "end": "End column",
    "departure": "Departure column",
    "at": "State at",
    "label": "Label column",
    "weight": "Weight column",
    "missing": "Missing codes",
    "relation": "Relation",
    "id_case": "Case of names",
    "within": "Unique within",
    "dates": "Order of dates",
    "decimal": "Decimal mark",
    "sheet": "Sheet",
    "encoding": "Encoding",
}
MAX_OPTION_LENGTH = 200


@dataclass(frozen=True)
class Question:
    """What is ambiguous, its `readings`, and the index of the one that was chosen, if any."""

    text: str
    readings: Readings
    answer_index: int | None = None

    @classmethod
    def from_error(cls, error: AmbiguousInputError) -> Self:
        """Return the question that `error` asks."""
        return cls(error.cause, error.readings)

    @property
    def options(self) -> Mapping[str, Any]:
        """The keywords of `tieform.read` that the answer sets."""
        index = self.answer_index
        return {} if index is None else list(self.readings.values())[index]

    def to_dict(self) -> dict[str, Any]:
        """Return the question for the browser."""
        return {"text": self.text, "choices": [*self.readings], "answer_index": self.answer_index}


def list_optional_questions(network: Network) -> list[Question]:
    """Return the questions on what the reader assumed, but the data did not confirm."""
    questions = []
    if network.has_unknown_direction:
        readings: Readings = {
            "ties are mutual, and each is listed once": {"directed": False},
            "each tie runs from the first agent to the second": {"directed": True},
        }
        questions.append(
            Question("Hardly any tie is returned. Do ties have a direction?", readings)
        )
    if network.audit is not None and (column := network.audit.time_candidate) is not None:
        readings = {
            "it is when agents arrived": {"time": column},
            "it is an attribute": {"time": "none"},
        }
        questions.append(Question(f"What does the column {column!r} hold?", readings))
    return questions


@dataclass(frozen=True)
class ReadingChoices:
    """The questions that have been answered, in order, and the options that the form has set."""

    answers: tuple[Question, ...] = ()
    form_options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of `tieform.read`."""
        answered = {key: value for each in self.answers for key, value in each.options.items()}
        return {**self.form_options, **answered}

    def set_answer(self, index: int, question: Question, answer_index: int) -> Self:
        """Answer the question at `index`. Later answers may depend on it, so they are dropped."""
        answer = replace(question, answer_index=answer_index)
        kept = {key: value for key, value in self.form_options.items() if key not in answer.options}
        return replace(self, answers=(*self.answers[:index], answer), form_options=kept)

    def set_option(self, name: str, text: str) -> Self:
        """Set an option from the form, or unset it if `text` is empty. It overrides any answer."""
        answers = tuple(answer for answer in self.answers if name not in answer.options)
        options = {key: value for key, value in self.form_options.items() if key != name}
        if name in OPTION_LABELS and (text := text.strip()[:MAX_OPTION_LENGTH]):
            options[name] = _parse_option(name, text)
        return replace(self, answers=answers, form_options=options)

    def list_fields(self) -> list[dict[str, Any]]:
        """Return the fields of the form for the browser. One without `choices` takes text."""
        return [
            {
                "name": name,
                "label": label,
                "value": _format_option(self.options.get(name, "")),
                "choices": list(map(_format_option, OPTION_CHOICES.get(name, ()))),
            }
            for name, label in OPTION_LABELS.items()
        ]


def _parse_option(name: str, text: str) -> Any:
    if name == "missing":
        return [code.strip().strip('"') for code in text.split(",") if code.strip()]
    return text == "directed" if name == "directed" else text


def _format_option(value: Any) -> str:
    if isinstance(value, bool):
        return "directed" if value else "undirected"
    return ", ".join(code or '""' for code in value) if isinstance(value, list) else str(value)
