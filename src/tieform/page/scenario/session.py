"""The state of one browser tab: its settings, their errors, the last valid run and its baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from tieform.core.errors import KeyPath, TieformError, describe_unknown, quote_value
from tieform.page.address import PINNED_PREFIX, Address, Edit, format_key
from tieform.page.comparison.baseline import Baseline
from tieform.page.comparison.differences import list_differences
from tieform.page.scenario.control import Control
from tieform.page.scenario.edited_scenario import EditedScenario
from tieform.page.scenario.recorded_run import RecordedRun
from tieform.page.scenario.setting_errors import assign_errors, try_run
from tieform.simulation.scenario.schema import Scenario

MAX_LISTED_EDITS = 3


@dataclass(frozen=True, eq=False)
class SessionState:
    """The immutable state of one browser tab.

    Attributes:
        name: The scenario's name.
        settings: The current settings, with the edits that led to them.
        run: The run of the last valid settings.
        errors: The validation errors of `settings`, by the key of the control that displays each.
        unaccepted_keys: The controls edited since `run`, the likeliest cause of an error first.
        address_warning: What could not be used of the address that was just opened.
        run_edits: The edits that gave `run`.
        previous: The run before `run`, if it was of the same scenario.
        pinned: The run that is the baseline in place of `previous`, until it is unpinned.
    """

    name: str
    settings: EditedScenario
    run: RecordedRun
    errors: dict[KeyPath, str] = field(default_factory=dict)
    unaccepted_keys: tuple[KeyPath, ...] = ()
    address_warning: str = ""
    run_edits: tuple[Edit, ...] = ()
    previous: Baseline | None = None
    pinned: Baseline | None = None

    @classmethod
    def from_scenario(cls, name: str, scenario: Scenario) -> Self:
        """Return the state for an unedited scenario."""
        return cls(name, EditedScenario.from_data(scenario.to_dict()), RecordedRun(scenario))

    @classmethod
    def from_query(
        cls, query: str, scenarios: Mapping[str, Scenario], preceding: "SessionState | None" = None
    ) -> Self:
        """Return the state for a URL's query, with a warning about any part that is unusable.

        `preceding` is the state that it replaces, whose run may become the previous one.
        """
        try:
            address = Address.parse_query(query, scenarios)
        except TieformError as error:
            state = cls.from_scenario(*next(iter(scenarios.items())))
            warning = f"This address cannot be used, so the page shows “{state.name}”. {error}"
            return replace(state, address_warning=warning)
        state = cls._from_address(address, scenarios)
        pinned, warning = preceding.pinned if preceding else None, ""
        if address.pinned != (pinned and pinned.address):
            pinned, warning = _run_pinned(address.pinned, scenarios)
        return replace(
            state,
            address_warning=f"{state.address_warning} {warning}".strip(),
            previous=preceding._get_previous_for(state.name, state.run) if preceding else None,
            pinned=pinned,
        )

    @classmethod
    def _from_address(cls, address: Address, scenarios: Mapping[str, Scenario]) -> Self:
        name, scenario = address.scenario_name, scenarios[address.scenario_name]
        settings = EditedScenario.from_data(scenario.to_dict()).replay_edits(address.edits)
        warning = _describe_ignored_edits(settings.ignored_edits)
        run, errors = try_run(settings.data) if settings.edits else (RecordedRun(scenario), [])
        if run is not None:
            return cls(name, settings, run, address_warning=warning, run_edits=settings.edits)
        controls = settings.controls
        keys = tuple(controls[key].key for key, _ in settings.edits[::-1] if key in controls)
        messages = assign_errors(errors, controls.values(), keys)
        warning += f" A setting is invalid, so the drawing shows “{name}” without any change."
        return cls(name, settings, RecordedRun(scenario), messages, keys, warning.strip())

    @property
    def address(self) -> Address:
        """The address that restores the current settings and the pinned run."""
        return Address(self.name, self.settings.edits, self.pinned.address if self.pinned else None)

    @property
    def baseline(self) -> Baseline | None:
        """The run with which `run` is compared."""
        return self.pinned or self.previous

    @property
    def baseline_name(self) -> str:
        """The words for `baseline` on the page, or "" if there is none."""
        if self.pinned is None:
            return "previous run" if self.previous else ""
        name = self.pinned.address.scenario_name
        return "pinned run" if name == self.name else f"pinned run of “{name}”"

    @cached_property
    def controls(self) -> dict[str, Control]:
        """The controls, by the `id` of their HTML element."""
        return {
            "/".join(map(str, control.key)): control for control in self.settings.controls.values()
        }

    @cached_property
    def sections(self) -> list[dict[str, Any]]:
        """The controls, grouped by heading and serialised for the browser."""
        sections: dict[str, list[dict[str, Any]]] = {}
        for control_id, control in self.controls.items():
            props = control.to_dict() | {
                "id": control_id,
                "error": self.errors.get(control.key, ""),
            }
            sections.setdefault(control.section, []).append(props)
        return [{"title": title, "controls": controls} for title, controls in sections.items()]

    def apply_change(self, control_id: str, entry: Any) -> "SessionState":
        """Return the state after `entry` is typed or selected in a control."""
        if control_id not in self.controls:  # an earlier event removed the control
            return self
        control = self.controls[control_id]
        settings = self.settings.add_edit(control, entry)
        run, errors = try_run(settings.data)
        if run is not None:
            return SessionState(
                self.name,
                settings,
                run,
                run_edits=settings.edits,
                previous=self._get_previous_for(self.name, run),
                pinned=self.pinned,
            )
        keys = (*(key for key in self.unaccepted_keys if key != control.key), control.key)
        messages = assign_errors(errors, settings.controls.values(), keys)
        return replace(
            self, settings=settings, errors=messages, unaccepted_keys=keys, address_warning=""
        )

    def pin_baseline(self, target: str) -> "SessionState":
        """Return the state with the run `target` pinned: "current", "previous", or "" for none."""
        if target == "current":
            return replace(self, pinned=self._create_baseline())
        return replace(self, pinned=self.previous if target == "previous" else None)

    def _create_baseline(self) -> Baseline:
        address, scenario = Address(self.name, self.run_edits), self.run.scenario
        # The address alone is not enough, since each estimate replaces the fitted scenario.
        if self.pinned and (self.pinned.address, self.pinned.scenario) == (address, scenario):
            return self.pinned
        return Baseline.from_scene(address, scenario, self.run.scene)

    def _get_previous_for(self, name: str, run: RecordedRun) -> Baseline | None:
        """Return `previous` for the next state, in which the scenario `name` has given `run`."""
        if name != self.name:
            return None
        is_changed = bool(list_differences(self.run.scenario, run.scenario))
        return self._create_baseline() if is_changed else self.previous


def _run_pinned(
    address: Address | None, scenarios: Mapping[str, Scenario]
) -> tuple[Baseline | None, str]:
    """Return the baseline that `address` gives, if any, and a warning about any unusable part."""
    if address is None:
        return None, ""
    name, refusal = address.scenario_name, "The pinned run of this address cannot be shown."
    if name not in scenarios:
        return None, f"{refusal} {describe_unknown('scenario', name, scenarios)}"
    settings = EditedScenario.from_data(scenarios[name].to_dict()).replay_edits(address.edits)
    run, errors = try_run(settings.data)
    if run is None:
        key = format_key(errors[0].key)
        return None, f"{refusal} {key}{': ' * bool(key)}{errors[0]}"
    ignored_edits = [(PINNED_PREFIX + key, text) for key, text in settings.ignored_edits]
    baseline = Baseline.from_scene(Address(name, settings.edits), run.scenario, run.scene)
    return baseline, _describe_ignored_edits(ignored_edits)


def _describe_ignored_edits(edits: Sequence[Edit]) -> str:
    if not edits:
        return ""
    listed = ", ".join(quote_value(f"{key}={text}") for key, text in edits[:MAX_LISTED_EDITS])
    if len(edits) > MAX_LISTED_EDITS:
        listed += f" and {len(edits) - MAX_LISTED_EDITS} more"
    return f"Part of this address was ignored, since no control has such a setting: {listed}."
