"""Solara hooks for state that `use_reactive` does not suit."""

from collections.abc import Callable
from typing import Any

import solara


def use_revision() -> tuple[int, Callable[[], None]]:
    """Return a counter for mutable state, and a function that increments it from any thread.

    Each increment renders the component again, and any child that has the counter as an argument.
    """
    revision, set_revision = solara.use_state(0)
    return revision, lambda: set_revision(lambda previous: previous + 1)


def use_lazy_state(create_value: Callable[[], Any]) -> solara.Reactive[Any]:
    """Return state whose initial value can be freed. `use_reactive` retains its argument."""
    state: solara.Reactive[Any] = solara.use_reactive(None)
    solara.use_memo(lambda: state.set(create_value()), [])
    return state
