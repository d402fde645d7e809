"""A run that the current one is compared with, reduced to its scenario and its plot data."""

from dataclasses import dataclass
from typing import Any, Self

from tieform.page.address import Address
from tieform.page.comparison.common_bins import serialise_common_bins
from tieform.page.display.colour_scales import NumericScale
from tieform.page.display.scene import Scene, list_metric_names
from tieform.simulation.scenario.schema import Scenario


@dataclass(frozen=True, eq=False)
class Baseline:
    """The previous or the pinned run. It has no reference to the model or the network.

    Attributes:
        address: The address that gives the run again.
        scenario: The scenario that was run.
        data: The `data` of its scene, with the time series.
        frames: The distributions in each step, from `Scene.get_frame`.
        numeric_scales: The bins of the frames' histograms, by attribute.
    """

    address: Address
    scenario: Scenario
    data: dict[str, Any]
    frames: list[dict[str, Any]]
    numeric_scales: dict[str, NumericScale]

    @classmethod
    def from_scene(cls, address: Address, scenario: Scenario, scene: Scene) -> Self:
        """Extract the plot data of `scene`, which shows the run of `scenario`."""
        frames = list(map(scene.get_frame, range(scene.step_count + 1)))
        return cls(address, scenario, scene.data, frames, _get_numeric_scales(scene))

    def get_frame(self, step: int) -> dict[str, Any]:
        """Return the frame of `step`, or the last one if the run is shorter."""
        return self.frames[min(step, len(self.frames) - 1)]

    def serialise_plots(self, current: Scene) -> dict[str, Any]:
        """Return `data`, with the common bins of each numeric attribute that `current` also has."""
        bins = {
            name: serialise_common_bins(self.numeric_scales[name], scale)
            for name, scale in _get_numeric_scales(current).items()
            if name in self.numeric_scales
        }
        return self.data | {"common_bins": bins}

    def list_compared_metrics(self, current: Scene) -> list[str]:
        """Return the metrics that the plots of `current` show for both runs."""
        own_names, names = _list_recorded_metrics(self.data), _list_recorded_metrics(current.data)
        has_groupings, omitted = bool(current.data["groupings"]), set[str]()
        if has_groupings:
            omitted.add("degree_assortativity")
        if has_groupings and not (current.data["has_removals"] or self.data["has_removals"]):
            omitted |= {"nodes", "edges"}
        return [name for name in names if name in own_names and name not in omitted]


def _list_recorded_metrics(data: dict[str, Any]) -> list[str]:
    numeric = [each["name"] for each in data["groupings"] if "edges" in each]
    categorical = [each["name"] for each in data["groupings"] if "edges" not in each]
    return list_metric_names(categorical, numeric)


def _get_numeric_scales(scene: Scene) -> dict[str, NumericScale]:
    return {scale.name: scale for scale in scene.scales if isinstance(scale, NumericScale)}
