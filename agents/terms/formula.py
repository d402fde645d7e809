"""Terms as users name them: `name`, `name:attribute` or `name:attribute=value`, joined by `*`."""

import functools
import operator
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Protocol, TypeVar

from pydantic import AfterValidator, Field, ValidationError

from tieform.agents.contract import Attribute, World
from tieform.agents.registry import TERMS
from tieform.agents.terms.base import Inputs, Term
from tieform.core.errors import SettingError
from tieform.core.settings import Number

MAX_TERMS, MAX_FACTORS = 100, 5


class _NamedTerm(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def key(self) -> Hashable: ...


AnyTerm = TypeVar("AnyTerm", bound=_NamedTerm)


@dataclass(frozen=True)
class Product:
    """One term of a model, which is a product of one or more `factors`."""

    name: str
    factors: tuple[Term, ...]

    @property
    def key(self) -> Hashable:
        """A value that is equal for two spellings of one term."""
        return tuple(sorted(map(repr, self.factors)))

    @property
    def is_local(self) -> bool:
        """Whether it is 0 for every candidate that is not near the chooser."""
        return any(factor.is_local for factor in self.factors)

    @property
    def inputs(self) -> Inputs:
        """What its value depends on."""
        return functools.reduce(operator.or_, (factor.inputs for factor in self.factors))

    @property
    def attributes(self) -> list[str]:
        """The attributes that its factors name."""
        values = (value for factor in self.factors for _, value in factor)
        return [str(value) for value in values if isinstance(value, Attribute)]

    def check(self, world: World) -> None:
        """Raise `SettingError` at `name` if a factor cannot be evaluated in `world`."""
        try:
            for factor in self.factors:
                factor.check(world)
        except SettingError as error:
            raise SettingError(str(error), self.name) from None


def parse_term(text: str) -> Product:
    """Return the term that `text` names, or raise `SettingError` at `text`."""
    try:
        if len(parts := text.split("*")) > MAX_FACTORS:
            raise SettingError(f"A product takes at most {MAX_FACTORS} terms, not {len(parts)}.")
        return Product(text, tuple(map(_parse_factor, parts)))
    except SettingError as error:
        raise SettingError(str(error), text) from None


def _parse_factor(text: str) -> Term:
    kind, _, argument = (part.strip() for part in text.partition(":"))
    attribute, _, category = (part.strip() for part in argument.partition("="))
    term_class = TERMS.get(kind)
    values = {"attribute": attribute, "category": category}
    for name, value in values.items():
        field = term_class.model_fields.get(name)
        if value and field is None:
            noun = "attribute" if name == "attribute" else "value after `=`"
            raise SettingError(f"The term {kind} takes no {noun}. Leave out {value!r}.")
        if not value and field is not None and field.is_required():
            usage = f"{kind}:ATTRIBUTE" + "=VALUE" * (name == "category")
            raise SettingError(f"The term {kind} is written {usage}, with no space after `:`.")
    try:
        return term_class(**{name: value for name, value in values.items() if value})
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise SettingError(f"The parameter {name!r} of the term {kind} needs a default.") from None


def parse_terms(names: Iterable[str]) -> list[Product]:
    """Return the term of each of `names`. Raise `SettingError` if two name the same one."""
    return collect_distinct_terms(map(parse_term, names), "A model")


def collect_distinct_terms(terms: Iterable[AnyTerm], subject: str) -> list[AnyTerm]:
    """Return `terms`. Raise `SettingError` if two have one `key`, or `subject` has too many."""
    by_key: dict[Hashable, AnyTerm] = {}
    for term in terms:
        if term.key in by_key:
            raise SettingError(f"This is the same term as {by_key[term.key].name!r}.", term.name)
        if len(by_key) == MAX_TERMS:
            raise SettingError(f"{subject} takes at most {MAX_TERMS} terms.")
        by_key[term.key] = term
    return list(by_key.values())


def check_terms(coefficients: Mapping[str, float], world: World) -> None:
    """Raise `SettingError` under the key `terms` if a term cannot be evaluated in `world`."""
    try:
        for product in parse_terms(coefficients):
            product.check(world)
    except SettingError as error:
        raise error.prepend_key("terms") from None


def _validate_names(coefficients: dict[str, Any]) -> dict[str, Any]:
    parse_terms(coefficients)
    return coefficients


Coefficients = Annotated[
    dict[str, Annotated[Number, Field(ge=-1e6, le=1e6)]], AfterValidator(_validate_names)
]
