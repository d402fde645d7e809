"""The errors of a tab's settings, and the control that displays each."""

from collections.abc import Collection, Sequence

from pydantic import ValidationError

from tieform.core.errors import KeyPath, SettingError, TieformError
from tieform.page.scenario.control import Control
from tieform.page.scenario.recorded_run import RecordedRun
from tieform.page.scenario.schema import Data
from tieform.simulation.scenario.schema import Scenario
from tieform.simulation.scenario.validation_errors import convert_validation_error


def try_run(data: Data) -> tuple[RecordedRun | None, list[SettingError]]:
    """Return the run of `data`, or None and its errors."""
    try:
        return RecordedRun(Scenario.model_validate(data)), []
    except ValidationError as error:
        return None, convert_validation_error(error)
    except SettingError as error:
        return None, [error]
    except TieformError as error:
        return None, [SettingError(str(error))]
    except Exception as error:  # a user's behaviour may raise anything
        return None, [SettingError(f"The run failed with {type(error).__name__}: {error}")]


def assign_errors(
    errors: list[SettingError], controls: Collection[Control], edited_keys: Sequence[KeyPath]
) -> dict[KeyPath, str]:
    """Assign each error to an edited control: its own if that was edited, or else the first."""
    messages = {
        control.key: f"The box is empty. This must be a {'whole ' * control.limits[2]}number."
        for control in controls
        if control.type == "number" and control.value == ""
    }
    by_key = {control.key: control for control in controls}
    candidates = [key for key in edited_keys if key in by_key] or [next(iter(by_key))]
    for error in errors:
        subject = by_key.get(error.key) or by_key.get((*error.key, "kind"))
        if subject is None:
            nested_keys = (key for key in candidates if key[: len(error.key)] == error.key)
            messages.setdefault(next(nested_keys, candidates[0]), str(error))
        elif subject.key in candidates:
            messages.setdefault(subject.key, str(error))
        else:
            is_nearby = subject.section == by_key[candidates[0]].section
            name = f"“{subject.label}”" + ("" if is_nearby else f" ({subject.section})")
            messages.setdefault(candidates[0], f"This conflicts with {name}: {error}")
    return messages
