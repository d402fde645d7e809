"""The errors in terms that every method of estimation reports and handles in the same way."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from tieform.agents.terms.formula import Product
from tieform.agents.terms.table import TermValueError
from tieform.core.errors import SettingError, TieformError, describe_unknown
from tieform.core.plugins import describe_user_error
from tieform.network.columns import Categories, Column

Result = TypeVar("Result")


class EstimationError(TieformError):
    """There is no unique, finite estimate, because of these `terms`."""

    def __init__(self, terms: list[str], cause: str, advice: str) -> None:
        super().__init__(f"{cause} {advice}")
        self.terms, self.cause = terms, cause


def estimate_without_failing_terms(
    list_terms: Callable[[set[str]], list[str]],
    estimate_terms: Callable[[list[str]], Result],
    can_drop: Callable[[str, list[str]], bool],
) -> tuple[Result, list[str]]:
    """Estimate a default model, dropping the last term of each `EstimationError` in turn.

    Args:
        list_terms: Returns the model's terms, given those that were dropped.
        estimate_terms: Returns the estimate of those terms.
        can_drop: Whether a term can be dropped from those. If not, the error is raised.

    Returns:
        The estimate, and a note on each term that was dropped.
    """
    dropped, notes = set[str](), list[str]()
    while True:
        names = list_terms(dropped)
        try:
            return estimate_terms(names), notes
        except EstimationError as error:
            if not error.terms or not can_drop(name := error.terms[-1], names):
                raise
            dropped.add(name)
            notes.append(f"{name} was left out of the default terms. {error.cause}")


def check_attribute_name(name: str, columns: Mapping[str, Column], *key: str) -> None:
    """Raise `SettingError` at `key` unless `name` is one of the data's `columns`."""
    if name not in columns:
        advice = " Give the agents' table with --nodes." * (not columns)
        raise SettingError(describe_unknown("attribute", name, columns) + advice, *key)


def check_term_attributes(product: Product, columns: Mapping[str, Column]) -> None:
    """Raise `SettingError` if an attribute is unknown, or holds text and a factor needs numbers."""
    for name in product.attributes:
        check_attribute_name(name, columns, product.name)
    for factor in product.factors:
        name = getattr(factor, "attribute", "")
        if factor.kind in ("distance", "similarity") and isinstance(columns[name], Categories):
            raise SettingError(
                f"It needs numbers, and {name!r} has values that are not numbers. Use same:{name} "
                "for categories, or give --missing for a text that means no answer.",
                product.name,
            )


@contextmanager
def name_invalid_term() -> Iterator[None]:
    """Turn a `SettingError` at a term's name into a `TieformError` that starts with that name."""
    try:
        yield
    except SettingError as error:
        prefix = f"The term {error.key[0]!r}: " if error.key else ""
        raise TieformError(prefix + str(error)) from None


@contextmanager
def report_term_errors(products: Sequence[Product]) -> Iterator[None]:
    """Turn an error in the evaluation of one of `products` into a `TieformError`."""
    try:
        yield
    except TermValueError as error:
        raise TieformError(
            f"The term {products[error.index].name!r} has a value that is not a finite number. "
            "Check it for a division by 0, a logarithm of 0 or a missing attribute value."
        ) from None
    except (ArithmeticError, IndexError, TypeError) as error:  # from a user's term
        raise TieformError(f"A term stopped{describe_user_error(error, None)}") from error
